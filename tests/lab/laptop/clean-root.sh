#!/bin/sh
# Mounts a minimal Debian at /run/clean, with the laptop's user, network and session. `inside` runs a command there.
set -eu
root=/run/clean
mkdir $root $root.upper $root.work
mount -t overlay -o lowerdir=/run/lab/tools/debian,upperdir=$root.upper,workdir=$root.work overlay $root
for shared in /dev /proc /tmp /home/alice /run/user /etc/resolv.conf /etc/hosts; do
  if [ -d $shared ]; then mkdir -p $root$shared; else touch $root$shared; fi
  mount --rbind $shared $root$shared
done
grep ^alice: /etc/passwd >>$root/etc/passwd
grep ^alice: /etc/group >>$root/etc/group
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin $root/usr/sbin/policy-rc.d
echo force-unsafe-io >$root/etc/dpkg/dpkg.cfg.d/lab
cp /run/lab/tools/bin/kubectl $root/usr/local/bin
cp /run/lab/build/packages/*.deb $root/root/clearway.deb
install /dev/stdin /usr/local/bin/inside <<END
#!/bin/sh
exec chroot --userspec=alice:alice $root env -C /home/alice HOME=/home/alice SHELL=/bin/bash USER=alice "\$@"
END
