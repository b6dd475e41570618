apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata:
  name: beta
  resourceVersion: "12"
  annotations: {karpenter.sh/nodepool-hash: "1", karpenter.sh/nodepool-hash-version: v2}
spec:
  template:
    spec:
      nodeClassRef: {name: beta}
      requirements: [{key: karpenter.k8s.aws/instance-cpu, operator: Gt, values: [2]}]
      kubelet: {maxPods: 30}
      resources: {}
  disruption:
    consolidationPolicy: WhenUnderutilized
    expireAfter: 100h
    budgets: [{nodes: 2}]
status: {resources: {cpu: "4"}}
---
apiVersion: karpenter.k8s.aws/v1beta1
kind: EC2NodeClass
metadata: {name: beta}
spec:
  amiFamily: Bottlerocket
  role: node
  subnetSelectorTerms: [{id: subnet-1}]
  securityGroupSelectorTerms: [{id: sg-1}]
  metadataOptions: {httpTokens: optional}
  userData: |
    [settings.kernel]
    lockdown = "none"
