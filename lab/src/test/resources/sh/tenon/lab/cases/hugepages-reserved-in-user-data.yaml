# User data reserves huge pages, a NodeOverlay declares them, and a pod asks for some.
# Right: a node.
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
    [settings.kernel.sysctl]
    "vm.nr_hugepages" = "1024"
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
        values: [m6a.xlarge]
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: pages}
spec:
  requirements:
  - key: karpenter.sh/nodepool
    operator: In
    values: [default]
  capacity: {hugepages-2Mi: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  replicas: 1
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: main
        image: pause
        resources:
          requests: {cpu: '1', memory: 2Gi}
          limits: {hugepages-2Mi: 1Gi}
