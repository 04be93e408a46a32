# Restarts $service, and waits until its engine of $kind answers on $socket.
is_ready() {
    if [ "$kind" = docker ] && has docker; then
        docker --host "unix://$socket" version
    else
        [ -z "$socket" ] || [ -S "$socket" ]
    fi
}
rm -f "/run/clearway-$service.env"
# What stays running must not hold our output open.
log=$(mktemp) && trap 'rm -f "$log"' EXIT
restart >"$log" 2>&1 || { tail -n 3 "$log" >&2; exit 1; }
tries=0
until is_ready >/dev/null 2>&1; do
    tries=$((tries + 1))
    if [ "$tries" -gt 60 ] || { [ "$tries" -gt 3 ] && ! is_up >/dev/null 2>&1; }; then
        echo "$service has not come up" >&2
        exit 1
    fi
    sleep 1
done
