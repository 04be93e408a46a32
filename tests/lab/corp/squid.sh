#!/bin/sh
# usage: squid.sh USER PASSWORD
set -eu
mkdir -p /run/squid
echo "$1:$(openssl passwd -apr1 "$2")" >/run/squid/passwords
# Given a password, Samba's helper needs no domain controller, but it accepts any user name.
cat >/run/squid/account.conf <<END
auth_param ntlm program /usr/bin/ntlm_auth --helper-protocol=squid-2.5-ntlmssp --configfile=/dev/null --domain=CORP --username=$1 --password=$2
acl ntlm_user proxy_auth -i CORP\\$1
acl right_basic req_header Proxy-Authorization ^Basic.$(printf %s "$1:$2" | base64 | tr + .)\$
END
[ -d /run/squid/certificates ] || /usr/lib/squid/security_file_certgen -c -s /run/squid/certificates -M 4MB
chown -R proxy /run/squid
exec squid -N -f /run/lab/corp/squid.conf
