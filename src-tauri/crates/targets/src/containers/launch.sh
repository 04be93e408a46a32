# The shell reads all of this block before it runs any, so what follows on standard input is left for the agent.
{
    if [ ! -e "$enabled" ]; then
        echo 'the `containers` target is not set up there' >&2
        exit 1
    fi
    is_current() { [ "$(sha256sum 2>/dev/null <"$1" | cut -d ' ' -f 1)" = "$digest" ]; } 2>/dev/null
    if ! is_current "$agent"; then
        printf '\n%s\n' "$upload_line"
        as_root sh -ec 'umask 022; mkdir -p "${0%/*}"; head -c "$1" >"$0"; chmod 755 "$0"' "$agent.new" "$size" || exit
        if ! is_current "$agent.new"; then
            as_root rm -f "$agent.new"
            echo 'the agent was damaged on its way there' >&2
            exit 1
        fi
        as_root mv -f "$agent.new" "$agent" || exit
    fi
    if [ "$(id -u)" = 0 ]; then exec "$agent" gateway; else exec sudo -n "$agent" gateway; fi
}
