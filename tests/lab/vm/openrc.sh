# Debian's OpenRC, laid over /usr, with services written as Alpine writes them.
mount -t overlay -o lowerdir=/run/lab/tools/openrc/usr:/usr overlay /usr
for folder in bin lib sbin share/ca-certificates; do
  mount -t tmpfs -o mode=755 tmpfs "/usr/local/$folder"
done
rm -rf /etc/init.d /etc/default/docker
mkdir -p /etc/init.d /etc/conf.d /etc/runlevels/default /run/openrc
printf 'rc_sys="docker"\nrc_cgroup_mode="none"\n' >/etc/rc.conf
service() {
  printf '#!/sbin/openrc-run\ncommand=%s\ncommand_args=%s\n' "$2" "${3-}" >"/etc/init.d/$1"
  printf 'supervisor=supervise-daemon\nretry=30\n' >>"/etc/init.d/$1"
  printf 'output_log=/run/lab/log/vm-services.log\nerror_log=$output_log\n' >>"/etc/init.d/$1"
  chmod +x "/etc/init.d/$1"
}
service docker /usr/sbin/dockerd
service bystander /bin/sleep 1d
touch /etc/insserv.conf
rc-update --update
touch /run/openrc/softlevel
set -- /usr/bin/tini -- /bin/sleep 1d
