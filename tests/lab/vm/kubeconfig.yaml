# Written by the VM's runtime.
apiVersion: v1
kind: Config
current-context: rancher-desktop
clusters:
  - name: rancher-desktop
    cluster:
      server: https://172.28.0.2:6443
      certificate-authority-data: <kube-ca.crt>
contexts:
  - name: rancher-desktop
    context: { cluster: rancher-desktop, user: rancher-desktop }
users:
  - name: rancher-desktop
    user:
      client-certificate-data: <admin.crt>
      client-key-data: <admin.key>
