echo
echo "user $(id -un 2>/dev/null || id -u)"
echo "uid $(id -u)"
echo "machine $(uname -m)"
if as_root true 2>/dev/null; then echo has-root; fi
init=
if [ -d /run/systemd/system ]; then init=systemd; elif [ -d /run/openrc ]; then init=openrc; fi
echo "init $init"

field() { sed -n "s/^$2:[^0-9]*\([0-9]*\).*/\1/p" "/proc/$1/status" 2>/dev/null; }
name_of() { cat "/proc/$1/comm" 2>/dev/null; }
first() { for path; do if [ -e "$path" ]; then echo "$path"; return; fi; done; echo -; }
# The service of process $1, or else the first of the other arguments that is one.
service_of() {
    pid=$1; shift
    if [ "$pid" ] && [ "$(field "$pid" Uid)" != 0 ]; then
        # On this computer, a rootless engine is cut off from loopback, and so from the relay.
        if [ "$in_guest" ] && [ "$(field "$pid" Uid)" = "$(id -u)" ] && grep -qs "/user@.*/$1.service" "/proc/$pid/cgroup"; then
            echo "user/$1"
        else
            echo -
        fi
        return
    fi
    if [ "$init" = systemd ]; then
        set -- $(sed -n 's|.*/\([^/]*\)\.service$|\1|p' "/proc/$pid/cgroup" 2>/dev/null | head -n 1) "$@"
    fi
    for name; do
        case $init in
        systemd) ls /etc/systemd/system /run/systemd/system /usr/local/lib/systemd/system /usr/lib/systemd/system /lib/systemd/system 2>/dev/null | grep -qxF "$name.service" ;;
        openrc) [ -x "/etc/init.d/$name" ] ;;
        *) false ;;
        esac && { echo "$name"; return; }
    done
    echo -
}
is_named() { case $(name_of "$1") in $2) ;; *) false ;; esac; }

found=
engine() { found=yes; echo "engine $*"; }
dockerd=$(pids dockerd | head -n 1)
socket=$(first /var/run/docker.sock "${XDG_RUNTIME_DIR-}/docker.sock")
if [ "$dockerd" ]; then engine docker "$(service_of "$dockerd" docker)" "$socket"; fi

kubelet=$(pids kubelet | head -n 1)
for pid in $(pids containerd); do
    parent=$(field "$pid" PPid)
    if is_named "$parent" 'k3s*'; then
        engine k3s "$(service_of "$parent" k3s k3s-agent)" /run/k3s/containerd/containerd.sock
    elif is_named "$parent" 'rke2*'; then
        engine rke2 "$(service_of "$parent" rke2-server rke2-agent)" /run/k3s/containerd/containerd.sock
    # Beside Docker, containerd pulls only for a kubelet.
    elif ! is_named "$parent" dockerd && { [ -z "$dockerd" ] || { [ "$kubelet" ] && [ -z "$(pids cri-dockerd)" ]; }; }; then
        engine containerd "$(service_of "$pid" containerd)" "$(first /run/containerd/containerd.sock /run/k3s/containerd/containerd.sock)"
    fi
done

# With no daemon to look for, Podman counts once it has been used, or where nothing else could pull.
if [ "$(id -u)" = 0 ]; then store=/var/lib/containers/storage; else store=${XDG_DATA_HOME:-$HOME/.local/share}/containers/storage; fi
if has podman && { [ -e "$store/overlay-images" ] || [ -e "$store/vfs-images" ] || { [ "$in_guest" ] && [ -z "$found" ] && ! has dockerd; }; }; then
    engine podman "$(service_of '' podman)" -
fi

while read -r interface to by _ _ _ _ mask _; do
    echo "route $interface $to $by $mask"
    if [ "$mask" = 00000000 ] && [ -z "${mtu-}" ]; then mtu=$(cat "/sys/class/net/$interface/mtu" 2>/dev/null); fi
done </proc/net/route
echo "mtu ${mtu-}"
if has podman || has buildah; then echo has-podman; fi
if has nerdctl; then echo has-nerdctl; fi
if has wslinfo; then echo "wsl $(wslinfo --networking-mode 2>/dev/null)"; fi

if [ "$in_guest" ]; then
    is_set="(https?|all)_proxy=[\"']?[^\"' ]"
    for file in /etc/environment /etc/systemd/system.conf.d/default-env.conf; do
        if grep -qsiE "^([[:space:]]*(export[[:space:]]+)?|DefaultEnvironment=(.*[\" ])?)$is_set" "$file"; then echo "leak $file"; fi
    done
    for pid in $(pids 'k3s.*|rke2|kubelet'); do
        if proxies_of "$pid" | grep -qiE "^$is_set"; then echo "leaked-into $(service_of "$pid" k3s kubelet)"; fi
    done | sort -u
fi

# Only what follows the last `@` leaves this shell.
for name in docker containerd k3s k3s-agent rke2-server rke2-agent; do
    cat "/etc/systemd/system/$name.service.d/"*.conf "/etc/systemd/system/$name.service.env" "/etc/conf.d/$name" "/etc/default/$name"
done 2>/dev/null | cat - /etc/docker/daemon.json ${in_guest:+/etc/environment} 2>/dev/null |
    sed -nE 's/^[^#]*[Pp][Rr][Oo][Xx][Yy]"?[=:].*@([A-Za-z0-9._-]+:[0-9]+).*/signs-in-to \1/p' | sort -u

for name in runc crun; do
    for folder in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin; do
        [ -x "$folder/$name" ] || continue
        # Clearway's own shim is not the runtime. On Fedora, /usr/local/bin is the same folder.
        if [ "$folder/$name" -ef "/usr/local/sbin/$name" ] && head -c 100 "$folder/$name" | grep -q 'Written by Clearway'; then
            grep -qs " $folder/$name " /proc/mounts || continue
        fi
        echo "oci-runtime $folder/$name"
        break
    done
done
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then echo has-cgroup2; fi
if [ -e /run/clearway/redirecting ]; then echo is-redirected; fi

echo "bundle $(first /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem)"
echo "anchors $(first /usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors)"
echo end-of-guest-info
