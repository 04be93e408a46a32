# Root runs a copy, since the user may be able to change the original.
set -e
if [ ! -e "$enabled" ]; then
    systemctl stop clearway-agent.service 2>/dev/null || :
    wants=/etc/systemd/system/multi-user.target.wants
    rm -f "$wants/clearway-agent.service"
    rmdir "$wants" 2>/dev/null || :
    systemctl daemon-reload
    if [ -x "$agent" ]; then "$agent" uninstall; fi
    exit
fi
install -D -m 755 "$source" "$agent.new"
mv -f "$agent.new" "$agent"
systemctl daemon-reload
systemctl --quiet enable clearway-agent.service
systemctl restart clearway-agent.service
"$agent" wait
