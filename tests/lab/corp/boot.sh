# It forwards nothing: the proxy is the only way out, and the VPN's port the only way in.
echo 0 >/proc/sys/net/ipv4/ip_forward
ip -batch - <<END
address add 203.0.113.3/24 dev wan0
address add 10.10.0.1/24 dev lan0
address add 10.20.0.8/32 dev lo
address add 10.20.0.53/32 dev lo
address add 10.20.0.80/32 dev lo
address add 10.20.0.88/32 dev lo
link set wan0 up
link set lan0 up
route add default via 203.0.113.1
END
nft 'table ip wall { chain in { type filter hook input priority filter; iifname wan0 ip daddr != 203.0.113.3 drop; }; }'
cat /run/lab/corp/hosts >>/etc/hosts
echo 'nameserver 203.0.113.53' >/etc/resolv.conf
