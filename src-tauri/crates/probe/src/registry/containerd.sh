# With no $image, prints containerd's proxy variables. With one, makes containerd pull it through CRI,
# as a kubelet does: `ctr` would pull in its own process.
as_root true 2>/dev/null || { echo 'testing containerd requires root' >&2; exit 1; }
if [ -z "$image" ]; then
    pid=$(pids containerd | tail -n 1)
    [ "$pid" ] || { echo 'it is not running' >&2; exit 1; }
    proxies_of "$pid" | sed 's/^/variable /'
elif has crictl; then
    as_root "$(command -v crictl)" --runtime-endpoint "unix://$socket" --image-endpoint "unix://$socket" pull "$image" 2>&1 |
        tail -n 1 | sed 's/^/said /'
elif has curl; then
    printf "$request" |
        as_root curl -qsS -o /dev/null -D - --http2-prior-knowledge --noproxy '*' --unix-socket "$socket" \
            -H 'content-type: application/grpc' -H 'te: trailers' --data-binary @- \
            http://localhost/runtime.v1.ImageService/PullImage | sed -n 's/^grpc-message: */said /p'
else
    echo 'testing containerd requires crictl or curl on its host' >&2
    exit 1
fi
