# Whether this guest finds $name, and whether it connects to $address and $port.
echo looking
{
    if [ -z "$name" ]; then :
    elif has getent; then getent hosts "$name" >/dev/null && echo resolves=yes || echo resolves=no
    elif has nslookup; then nslookup "$name" >/dev/null 2>&1 && echo resolves=yes || echo resolves=no
    else echo resolves=unknown
    fi
} &
answers "$address" "$port"
case $? in 0) echo connects=yes ;; 2) echo connects=unknown ;; *) echo connects=no ;; esac
wait
