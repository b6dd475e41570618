# The pool's node advertises a device plugin's resource, and a second pod needs it and more CPU.
# Steps: scale seed to 1; as a device plugin would, add example.com/fuse: 20 to each node's status; scale mounter to 1, then 2.
# Right: another node of the same type.
apiVersion: v1
kind: Namespace
metadata: {name: device}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: device}
spec:
  role: lab-node
  amiSelectorTerms:
  - {alias: al2023@latest}
  subnetSelectorTerms:
  - tags: {karpenter.sh/discovery: lab}
  securityGroupSelectorTerms:
  - tags: {karpenter.sh/discovery: lab}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: device}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: device}
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values: [on-demand]
      - key: node.kubernetes.io/instance-type
        operator: In
        values: [m6a.large]
      taints:
      - {key: case, value: device, effect: NoSchedule}
  disruption: {consolidateAfter: Never}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: seed, namespace: device}
spec:
  replicas: 0
  selector:
    matchLabels: {app: seed}
  template:
    metadata:
      labels: {app: seed}
    spec:
      containers:
      - name: main
        image: pause
        resources:
          requests: {cpu: 100m, memory: 256Mi}
      nodeSelector: {karpenter.sh/nodepool: device}
      tolerations:
      - {key: case, value: device, effect: NoSchedule}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mounter, namespace: device}
spec:
  replicas: 0
  selector:
    matchLabels: {app: mounter}
  template:
    metadata:
      labels: {app: mounter}
    spec:
      containers:
      - name: main
        image: pause
        resources:
          requests: {cpu: 1200m, memory: 256Mi}
          limits: {example.com/fuse: 1}
      nodeSelector: {karpenter.sh/nodepool: device}
      tolerations:
      - {key: case, value: device, effect: NoSchedule}
