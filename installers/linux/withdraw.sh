#!/bin/sh
# Run by the package manager before it removes Clearway. It never fails the removal.

# Each as that user, who alone may write to their files.
getent passwd | while IFS=: read -r user _ _ _ _ home _; do
  [ -d "$home/.local/state/clearway" ] || continue
  echo "Taking back Clearway's changes for $user"
  timeout 120 runuser -u "$user" -- env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin \
    /usr/bin/clearway uninstall --yes </dev/null || :
done

# A user cannot undo root's files without a prompt. These are wholly ours, and would name a relay that is gone.
rm -f /etc/apt/apt.conf.d/zz-clearway /etc/apt/clearway-ca-bundle.pem /etc/clearway/*.sh \
  /etc/containers/containers.conf.d/zz-clearway.conf /etc/rc.conf.d/clearway-*.conf \
  /etc/systemd/system/*.service.d/zz-clearway.conf /etc/systemd/user/*.service.d/zz-clearway.conf
exit 0
