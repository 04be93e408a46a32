ip -batch - <<END
address add 172.28.0.2/20 dev eth0
link set eth0 up
route add default via 172.28.0.1
END
echo 'nameserver 172.28.0.1' >/etc/resolv.conf

# dockerd will not start without cgroups. Read-only, it cannot leave one behind on the machine.
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -o remount,bind,ro /sys/fs/cgroup
# Docker's overlays cannot keep their upper layer on an overlay.
mount -t tmpfs -o X-mount.mkdir tmpfs /var/lib/docker
mount -t tmpfs -o X-mount.mkdir,mode=755 tmpfs /usr/local/share/ca-certificates
mkdir /etc/docker /run/sshd
sed -i 's/^root:[^:]*:/root:*:/' /etc/shadow
