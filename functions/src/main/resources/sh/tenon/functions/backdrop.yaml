# What AWS and a small cluster answer during priming, by action or path. Text is sent as it is, and the rest as JSON.
# Anything not listed gets an empty reply.
GetParameter:
  Parameter: {Name: /tenon/clusters/priming, Value: '{"stack":"priming","mode":"active","steering":true}'}
GetParametersByPath:
  Parameters: [{Name: /tenon/clusters/priming, Value: '{"stack":"priming","mode":"active","steering":true}'}]
GetParameters:
  Parameters: [{Name: image, Value: ami-0000000000000000a}]
UpdateItem:
  Attributes: {token: {N: "1"}}
PutEvents:
  Entries: [{EventId: priming}]
/clusters/priming:
  cluster:
    name: priming
    arn: arn:aws:eks:us-east-1:000000000000:cluster/priming
    createdAt: 1767225600
    version: "1.34"
    endpoint: $ENDPOINT
    certificateAuthority: {data: $AUTHORITY}
    kubernetesNetworkConfig: {serviceIpv4Cidr: 10.100.0.0/16, ipFamily: ipv4}
    accessConfig: {authenticationMode: API}
/clusters/priming/access-entries/node:
  accessEntry: {type: EC2_LINUX}
GetInstanceProfile: |
  <r><GetInstanceProfileResult><InstanceProfile><InstanceProfileName>node</InstanceProfileName><Path>/</Path>
  <Roles><member><RoleName>node</RoleName><Arn>node</Arn></member></Roles></InstanceProfile></GetInstanceProfileResult></r>
DescribeSubnets: |
  <r><subnetSet><item><subnetId>subnet-a</subnetId><vpcId>vpc-a</vpcId><availabilityZone>us-east-1a</availabilityZone>
  <availabilityZoneId>use1-az1</availabilityZoneId><availableIpAddressCount>4000</availableIpAddressCount></item></subnetSet></r>
DescribeSecurityGroups: |
  <r><securityGroupInfo><item><groupId>sg-a</groupId><groupName>nodes</groupName><vpcId>vpc-a</vpcId></item></securityGroupInfo></r>
DescribeImages: |
  <r><imagesSet><item><imageId>ami-0000000000000000a</imageId><name>image</name><architecture>x86_64</architecture>
  <creationDate>2026-01-01T00:00:00.000Z</creationDate></item></imagesSet></r>
DescribeInstanceTypeOfferings: |
  <r><instanceTypeOfferingSet>$OFFERINGS</instanceTypeOfferingSet></r>
CreateLaunchTemplate: |
  <r><launchTemplate><launchTemplateId>lt-a</launchTemplateId><latestVersionNumber>1</latestVersionNumber>
  <defaultVersionNumber>1</defaultVersionNumber><createTime>2026-01-01T00:00:00.000Z</createTime></launchTemplate></r>
CreateFleet: |
  <r><fleetId>fleet-a</fleetId><fleetInstanceSet><item><instanceIds><item>i-0a</item></instanceIds><instanceType>$TYPE</instanceType>
  <launchTemplateAndOverrides><overrides><instanceType>$TYPE</instanceType><subnetId>subnet-a</subnetId></overrides>
  </launchTemplateAndOverrides></item></fleetInstanceSet></r>
/apis/karpenter.sh/v1/nodepools:
  metadata: {resourceVersion: "1"}
  items:
    - apiVersion: karpenter.sh/v1
      kind: NodePool
      metadata: {name: default, uid: pool, resourceVersion: "1", generation: 1}
      spec:
        template:
          spec:
            nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
            requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}]
/apis/karpenter.k8s.aws/v1/ec2nodeclasses:
  metadata: {resourceVersion: "1"}
  items:
    - apiVersion: karpenter.k8s.aws/v1
      kind: EC2NodeClass
      metadata: {name: default, uid: class, resourceVersion: "1", generation: 1}
      spec:
        role: node
        amiFamily: AL2023
        amiSelectorTerms: [{ssmParameter: image}]
        subnetSelectorTerms: [{id: subnet-a}]
        securityGroupSelectorTerms: [{id: sg-a}]
/apis/apps/v1/daemonsets:
  metadata: {resourceVersion: "1"}
  items:
    - metadata: {name: agent, namespace: kube-system, uid: agent, resourceVersion: "1"}
      spec:
        template:
          spec:
            tolerations: [{operator: Exists}]
            containers: [{name: agent, resources: {requests: {cpu: 50m}}}]
/api/v1/nodes:
  metadata: {resourceVersion: "1"}
  items:
    - metadata:
        name: other
        uid: other
        resourceVersion: "1"
        creationTimestamp: "2026-01-01T00:00:00Z"
        labels: {kubernetes.io/os: linux, topology.kubernetes.io/zone: us-east-1a}
      spec: {providerID: "aws:///us-east-1a/i-0b", taints: [{key: reserved, effect: NoSchedule}]}
      status:
        capacity: {cpu: "2", memory: 8Gi, pods: "29"}
        allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}
        conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
/api/v1/nodes/running:
  metadata: {name: running, uid: running, resourceVersion: "1", creationTimestamp: "2026-01-01T00:00:00Z"}
  spec: {providerID: "aws:///us-east-1a/i-0b"}
/api/v1/pods:
  metadata: {resourceVersion: "1"}
  items:
    - metadata:
        name: web-a
        namespace: default
        uid: web-a
        resourceVersion: "1"
        creationTimestamp: "2026-01-01T00:00:00Z"
        labels: {app: web}
        ownerReferences: [{kind: ReplicaSet, name: web, uid: web, controller: true}]
      spec:
        schedulerName: default-scheduler
        containers: [{name: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
      status:
        phase: Pending
        conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2026-01-01T00:00:00Z"}]
