rm -f /run/clearway/redirecting
nft delete table ip clearway
while iptables -w -t nat -D PREROUTING -j CLEARWAY-PREROUTING; do :; done
while iptables -w -t nat -D OUTPUT -j CLEARWAY-OUTPUT; do :; done
while iptables -w -D INPUT -j CLEARWAY-INPUT; do :; done
for table in nat filter; do
    chains=$(iptables -w -t $table -S | sed -n 's/^-N \(CLEARWAY-.*\)/\1/p')
    for verb in -F -X; do
        for chain in $chains; do iptables -w -t $table $verb "$chain"; done
    done
done
