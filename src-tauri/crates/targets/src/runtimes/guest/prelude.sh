PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/var/lib/rancher/rke2/bin
has() { command -v "$1" >/dev/null 2>&1; }
# On this computer, root is only ever asked for through the OS's own prompt.
as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; elif [ "$in_guest" ]; then sudo -n "$@"; else return 126; fi
}
# The ids of the processes with one of these names, without those inside containers.
pids() {
    for file in $(grep -lsxE "$1" /proc/[0-9]*/comm); do
        file=${file%/comm}
        if ! grep -qsE '^(NSpid:.[0-9]+[^0-9]|State:.Z)' "$file/status"; then echo "${file#/proc/}"; fi
    done
}
proxies_of() {
    as_root cat "/proc/$1/environ" 2>/dev/null | tr '\000' '\n' | grep -iE '^(https?|no)_proxy='
}
