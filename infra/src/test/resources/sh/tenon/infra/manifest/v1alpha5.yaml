apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: inline, labels: {team: a}}
spec:
  ttlSecondsAfterEmpty: 30
  labels: {team: a}
  kubeletConfiguration: {maxPods: 20, containerRuntime: dockerd}
  provider:
    instanceProfile: node
    subnetSelector: {Name: "a,b"}
    securityGroupSelector: {aws-ids: sg-1}
    metadataOptions: {httpEndpoint: enabled}
    tags: {team: a, kubernetes.io/cluster/c: owned}
---
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: referring}
spec:
  consolidation: {enabled: true}
  limits: {resources: {cpu: 10}}
  requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
  providerRef: {name: shared}
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: {name: shared}
spec:
  amiFamily: Ubuntu
  amiSelector: {"aws::name": base}
  subnetSelector: {tier: private}
  securityGroupSelector: {tier: private}
