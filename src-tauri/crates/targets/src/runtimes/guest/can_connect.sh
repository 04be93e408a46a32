# Succeeds if a TCP connection opens within two seconds. Status 2: there is no tool to try with.
answers() {
    if command -v bash && command -v timeout; then
        timeout 2 bash -c 'exec 3<>"/dev/tcp/$0/$1"' "$1" "$2" || return 1
    elif command -v curl; then
        curl -qs -o /dev/null -m 2 --noproxy '*' -w '%{time_connect}' "http://$1:$2/" | grep '[1-9]'
    elif command -v nc; then
        nc -z -w 2 "$1" "$2" || return 1
    else
        return 2
    fi
} >/dev/null 2>&1 </dev/null
