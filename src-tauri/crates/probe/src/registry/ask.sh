# Prints the engine's raw answer to a GET of $path. It runs in a VM, with whatever sh that has.
socket=/var/run/docker.sock
case ${DOCKER_HOST-} in unix://*) socket=${DOCKER_HOST#unix://} ;; esac
rootless=${XDG_RUNTIME_DIR-}/docker.sock
if [ ! -S "$socket" ] && [ -S "$rootless" ]; then socket=$rootless; fi

if command -v curl >/dev/null; then
    exec curl -qsSi --http1.0 --noproxy '*' --unix-socket "$socket" "http://docker$path"
fi
# The engine drops a request whose sender has hung up, so its input stays open.
{
    { printf 'GET %s HTTP/1.0\r\n\r\n' "$path"; exec sleep 30; } 2>/dev/null </dev/null |
        docker system dial-stdio &
} | cat
