#!/bin/sh
# Run by the package manager before it removes Clearway, but not for an upgrade. It never fails the removal.

# Users cannot remove these files without a sudo prompt. Only Clearway writes them, and they point at its relay.
rm -f /etc/apt/apt.conf.d/zz-clearway /etc/apt/clearway-ca-bundle.pem /etc/clearway/*.sh \
  /etc/containers/containers.conf.d/zz-clearway.conf /etc/rc.conf.d/clearway-*.conf \
  /etc/systemd/system/*.service.d/zz-clearway.conf /etc/systemd/user/*.service.d/zz-clearway.conf
agent=/usr/local/lib/clearway/clearway-agent
if [ -x "$agent" ]; then
  systemctl disable --now clearway-agent.service || :
  for shim in /usr/local/sbin/runc /usr/local/sbin/crun; do
    if head -c 100 "$shim" 2>/dev/null | grep -q 'Written by Clearway'; then rm -f "$shim"; fi
  done
  rm -f /etc/clearway/containers.conf /etc/containers/containers.conf.d/zz-clearway-runtime.conf \
    /etc/systemd/system/clearway-agent.service
  "$agent" uninstall || :
fi
# Without a reload, a container engine would still get the removed settings at its next restart.
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

# Undo each user's changes as that user. We cannot ask here whether their containers may be stopped, so the
# relay keeps running until they restart their container engines.
getent passwd | while IFS=: read -r user _ _ _ _ home _; do
  [ -d "$home/.local/state/clearway" ] || continue
  echo "Undoing Clearway's changes for $user"
  timeout 120 runuser -u "$user" -- env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin \
    /usr/bin/clearway uninstall --yes --no-restart </dev/null || :
done
exit 0
