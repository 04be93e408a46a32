#!/bin/sh
# Prepares the VM to be its own cluster's node. One DNAT rule stands in for kube-proxy.
# usage: node.sh KUBELET
set -eu
ip address add 172.20.0.10/32 dev lo
sysctl -qw net.ipv4.ip_forward=1
nft -f - <<END
table ip node {
  chain services { type nat hook prerouting priority dstnat; ip daddr 172.20.0.1 tcp dport 443 dnat to 172.28.0.2:6443; }
  chain out { type nat hook postrouting priority srcnat; oifname eth0 snat to 172.28.0.2; }
}
END

mkdir -p /etc/cni/net.d /etc/systemd/system/kubelet.service.d
cat >/etc/cni/net.d/10-pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
  "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.42.0.0/24"}}]}
END
sed '/^staticPodPath/d; /^enableServer/d; s/anonymous: { enabled: false }/anonymous: { enabled: true }/' \
  /run/lab/vm/kubelet.yaml >/etc/kubelet.yaml
printf 'clusterDomain: cluster.local\nclusterDNS: [172.20.0.10]\n' >>/etc/kubelet.yaml
cat >/etc/systemd/system/kubelet.service.d/node.conf <<END
[Service]
ExecStart=
ExecStart=$1 --config=/etc/kubelet.yaml --kubeconfig=/etc/admin.conf --node-ip=172.28.0.2 \
  --container-runtime-endpoint=unix:///run/containerd/containerd.sock
END
