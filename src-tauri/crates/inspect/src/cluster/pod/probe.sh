# Tries each route both direct and by the proxy, and reports in the pod's termination message.
# Only numbers and the proxy's host get there, never a password or a client's own words.
# usage: sh -c "$this" probe URL
report=/dev/termination-log
secure=${HTTPS_PROXY:-${https_proxy:-}}
plain=${HTTP_PROXY:-${http_proxy:-}}
list=${NO_PROXY:-${no_proxy:-}}
ca=/cluster-ca/ca.crt
seconds=12

# Prints curl's exit status, the proxy's answer to CONNECT, and the server's status.
with_curl() {
  trust=
  if [ "$1" != internet ]; then
    if [ -s $ca ]; then trust="--cacert $ca"; else trust=--insecure; fi
  fi
  codes=$(
    unset HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY all_proxy no_proxy
    https_proxy=$3 http_proxy=$3 curl -q -g -s -o /dev/null -m $seconds $trust -w '%{http_connect} %{http_code}' "$2"
  )
  echo "$? ${codes:-0 0}"
}

# The same numbers, as far as a bare connection tells them.
with_nc() {
  target=${2#*://}
  target=${target%%/*}
  at=${3:-$target}
  at=${at##*@}
  at=${at#*://}
  at=${at%%/*}
  case $at in *:*[0-9]) ;; *) at=$at:80 ;; esac
  host=$(echo "${at%:*}" | tr -d '[]')
  if [ -z "$3" ]; then
    timeout $seconds nc "$host" "${at##*:}" </dev/null >/dev/null 2>&1 && echo 0 0 0 || echo 7 0 0
    return
  fi
  sign_in=
  case $3 in *@*)
    login=${3%@*}
    login=$(printf %b "$(echo "${login#*://}" | sed 's/%/\\x/g')" | base64 | tr -d '\n')
    sign_in="Proxy-Authorization: Basic $login\r\n"
  esac
  # A proxy gives up on a client that closes its side, so nc's input stays open. Only the first line is awaited.
  status=$(
    {
      { printf "CONNECT %s HTTP/1.0\r\n$sign_in\r\n" "$target"; sleep $seconds; } |
        timeout $seconds nc "$host" "${at##*:}" &
    } 2>/dev/null | { read -r _ code _; echo "$code" | tr -cd 0-9; }
  )
  case $status in 200) echo 0 200 0 ;; '') echo 28 0 0 ;; *) echo "56 $status 0" ;; esac
}

client=none
for known in nc curl; do command -v $known >/dev/null && client=$known; done
domain=cluster.local
while read -r key names; do
  [ "$key" = search ] || continue
  for name in $names; do case $name in svc.*) domain=${name#svc.} ;; esac; done
done </etc/resolv.conf
api=$KUBERNETES_SERVICE_HOST
case $api in *:*) api="[$api]" ;; esac

try() {
  case $2 in https:*) proxy=$secure ;; *) proxy=$plain ;; esac
  echo "url $1 $2" >>$report
  [ $client != none ] || return 0
  echo "direct $1 $(with_$client "$1" "$2" '')" >>$report &
  [ -z "$proxy" ] && return
  echo "proxy $1 ${proxy##*@}" >>$report
  echo "proxied $1 $(with_$client "$1" "$2" "$proxy")" >>$report &
}

echo "client $client" >$report
[ -s $ca ] && echo 'ca yes' >>$report
try api "https://$api:${KUBERNETES_SERVICE_PORT:-443}/version"
try service "https://kubernetes.default.svc.${domain%.}.:443/version"
try internet "$1"
wait
# The kubelet keeps only the last 4 kB of the message.
printf 'list %.3000s\n' "$(echo $list)" >>$report
