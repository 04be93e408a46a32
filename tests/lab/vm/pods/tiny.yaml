apiVersion: v1
kind: Pod
metadata: { name: tiny }
spec:
  hostNetwork: true
  containers:
    - name: tiny
      image: registry.example.test/lab/tiny:1
      command: [/bin/busybox, sleep, "4242"]
