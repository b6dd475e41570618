# Spark executors under YuniKorn.
# Right: nodes, as under Karpenter.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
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
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values: [spot, on-demand]
      - key: karpenter.k8s.aws/instance-category
        operator: In
        values: [c, m, r]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: exec}
spec:
  replicas: 2
  selector: {matchLabels: {app: exec}}
  template:
    metadata: {labels: {app: exec}}
    spec:
      schedulerName: yunikorn
      containers: [{name: c, image: pause, resources: {requests: {cpu: "3", memory: 8Gi}}}]
