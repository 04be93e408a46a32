# A kubelet with no cluster, which runs the pods in a folder.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /run/lab/vm/pods
authentication: { webhook: { enabled: false }, anonymous: { enabled: false } }
authorization: { mode: AlwaysAllow }
enableServer: false
volumePluginDir: /var/lib/kubelet/volume-plugins
makeIPTablesUtilChains: false
failSwapOn: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: { nodefs.available: "0%" }
imageGCHighThresholdPercent: 100
featureGates: { KubeletInUserNamespace: true }
