echo 1 >/proc/sys/net/ipv4/ip_forward
ip -batch - <<END
address add 203.0.113.2/24 dev wan0
address add 192.168.77.1/24 dev lan0
link set wan0 up
link set lan0 up
route add default via 203.0.113.1
END
nft 'table ip router { chain out { type nat hook postrouting priority srcnat; oifname wan0 masquerade; }; }'
