apiVersion: eks.amazonaws.com/v1
kind: NodeClass
metadata: {name: auto}
spec:
  role: auto-node
  subnetSelectorTerms: [{id: subnet-1}]
  snatPolicy: Disabled
  ephemeralStorage: {size: 160Gi, throughput: 250, kmsKeyID: key}
  advancedNetworking: {associatePublicIPAddress: false}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: auto}
spec:
  limits: {cpu: 10}
  template:
    metadata:
      labels: {team: a}
    spec:
      nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: auto}
      requirements:
        - {key: eks.amazonaws.com/instance-category, operator: In, values: [c]}
        - {key: eks.amazonaws.com/compute-type, operator: In, values: [auto]}
