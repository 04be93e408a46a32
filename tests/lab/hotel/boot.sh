# A stand-in for a captive portal: names resolve correctly, web traffic is redirected to the sign-in page,
# and everything else is dropped.
echo 0 >/proc/sys/net/ipv4/ip_forward
ip -batch - <<END
address add 203.0.113.4/24 dev wan0
address add 192.168.88.1/24 dev lan0
link set wan0 up
link set lan0 up
END
nft 'table ip portal { chain in { type nat hook prerouting priority dstnat; iifname lan0 tcp dport { 80, 443 } redirect; }; }'
