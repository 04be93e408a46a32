#!/bin/sh
# usage: create-realm.sh USER PASSWORD
set -eu
mkdir /run/kdc
kdb5_util create -s -P master-key
kadmin.local add_principal -pw "$2" "$1"
kadmin.local add_principal -randkey HTTP/proxy.corp.test
kadmin.local ktadd -k /run/kdc/proxy.keytab HTTP/proxy.corp.test
chown proxy /run/kdc/proxy.keytab
