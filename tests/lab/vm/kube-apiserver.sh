#!/bin/sh
# usage: kube-apiserver.sh CERTIFICATE
cd /run/lab/pki
exec /run/lab/tools/bin/kube-apiserver \
  --etcd-servers=http://127.0.0.1:2379 \
  --advertise-address=172.28.0.2 \
  --service-cluster-ip-range=172.20.0.0/16 \
  --authorization-mode=RBAC \
  --client-ca-file=kube-ca.crt \
  --tls-cert-file="$1.crt" \
  --tls-private-key-file="$1.key" \
  --service-account-issuer=https://kubernetes.default.svc.cluster.local \
  --service-account-key-file=service-accounts.crt \
  --service-account-signing-key-file=service-accounts.key
