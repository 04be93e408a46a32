#!/bin/sh
# Run by the package manager before it removes Clearway, but not for an upgrade. It never fails the removal.

# A user cannot undo root's files without a prompt. These are wholly ours, and would name a relay that is gone.
rm -f /etc/apt/apt.conf.d/zz-clearway /etc/apt/clearway-ca-bundle.pem /etc/clearway/*.sh \
  /etc/containers/containers.conf.d/zz-clearway.conf /etc/rc.conf.d/clearway-*.conf \
  /etc/systemd/system/*.service.d/zz-clearway.conf /etc/systemd/user/*.service.d/zz-clearway.conf
# Or an engine's next restart would still get what they said.
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

# Each as that user, who alone may write to their files. Nobody can be asked here whether their containers
# may stop, so the relay forwards until they have restarted their engines.
getent passwd | while IFS=: read -r user _ _ _ _ home _; do
  [ -d "$home/.local/state/clearway" ] || continue
  echo "Taking back Clearway's changes for $user"
  timeout 120 runuser -u "$user" -- env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin \
    /usr/bin/clearway uninstall --yes --no-restart </dev/null || :
done
exit 0
