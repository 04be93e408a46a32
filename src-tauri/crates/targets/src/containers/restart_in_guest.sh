# The background service copies the agent in and starts it, so this only waits for that.
if [ ! -e "$enabled" ]; then
    if [ -x "$agent" ]; then "$agent" uninstall; fi
    exit
fi
tries=0
until [ -x "$agent" ]; do
    tries=$((tries + 1))
    if [ "$tries" -gt 300 ]; then
        echo "Clearway's background service has not copied it there" >&2
        exit 1
    fi
    sleep 0.1
done
"$agent" wait
