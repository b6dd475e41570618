# User data slices each GPU in four; four pods ask for one each.
# Right: one g6e.xlarge.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: lab-node
  amiSelectorTerms:
  - {alias: bottlerocket@latest}
  subnetSelectorTerms:
  - tags: {karpenter.sh/discovery: lab}
  securityGroupSelectorTerms:
  - tags: {karpenter.sh/discovery: lab}
  userData: |
    [settings.kubelet-device-plugins.nvidia]
    device-sharing-strategy = "time-slicing"
    [settings.kubelet-device-plugins.nvidia.time-slicing]
    replicas = 4
    rename-by-default = false
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values: [on-demand]
      - key: node.kubernetes.io/instance-type
        operator: In
        values: [g6e.xlarge]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: infer}
spec:
  replicas: 4
  selector:
    matchLabels: {app: infer}
  template:
    metadata:
      labels: {app: infer}
    spec:
      containers:
      - name: main
        image: pause
        resources:
          requests: {cpu: 500m, memory: 2Gi}
          limits: {nvidia.com/gpu: 1}
