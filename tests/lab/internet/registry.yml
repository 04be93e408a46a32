version: 0.1
storage:
  filesystem:
    rootdirectory: /run/registry
http:
  addr: 203.0.113.20:443
  tls:
    certificate: /run/lab/pki/web.crt
    key: /run/lab/pki/web.key
