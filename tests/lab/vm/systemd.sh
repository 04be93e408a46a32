# Debian's own units, with nothing started but what a scenario asks for.
rm -rf /etc/systemd/system/* /etc/fstab
for folder in /lib/systemd/system/*.wants /lib/systemd/system-generators; do
  mount -t tmpfs tmpfs "$folder"
done
mkdir /etc/systemd/system/service.d
printf '[Service]\nStandardOutput=append:/run/lab/log/vm-services.log\n' >/etc/systemd/system/service.d/log.conf
printf '[Unit]\nDescription=The lab\n' >/etc/systemd/system/lab.target
printf '[Service]\nExecStart=/bin/sleep 1d\n' >/etc/systemd/system/bystander.service
cat >/etc/systemd/system/kubelet.service <<END
[Service]
ExecStart=/run/lab/tools/bin/kubelet --config /run/lab/vm/kubelet.yaml
Restart=always
END
set -- /lib/systemd/systemd --unit=lab.target --log-target=null --show-status=no
