apiVersion: v1
kind: Pod
metadata:
  name: web-5d4f-x7
  namespace: shop
  uid: 0b9e6f4e-3c1a-4a6e-9d53-1f2b7c8d9e0a
  creationTimestamp: "2026-01-05T00:00:00Z"
  labels: {app: web, pod-template-hash: 5d4f}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d4f, controller: true}]
spec:
  nodeName: ip-10-0-0-1.ec2.internal
  priority: 0
  terminationGracePeriodSeconds: 30
  containers:
    - name: app
      image: example.com/web:1
      ports: [{containerPort: 8080, protocol: TCP}]
      resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 512Mi}}
    - name: proxy
      image: example.com/proxy:1
      resources: {requests: {cpu: 50m, memory: 64Mi}}
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  topologySpreadConstraints:
    - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  volumes: [{name: token, projected: {sources: []}}]
status:
  phase: Running
  startTime: "2026-01-05T00:00:02Z"
  conditions:
    - {type: Initialized, status: "True", lastTransitionTime: "2026-01-05T00:00:02Z"}
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-05T00:00:05Z"}
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-05T00:00:01Z"}
  containerStatuses:
    - {name: app, ready: true, resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 512Mi}}}
    - {name: proxy, ready: true, resources: {requests: {cpu: 50m, memory: 64Mi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  ordinals: {start: 1}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: zonal}}]
  template:
    metadata:
      labels: {app: db}
    spec:
      terminationGracePeriodSeconds: 60
      containers: [{name: db, resources: {limits: {cpu: 1}}}]
      volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}]
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {}, matchLabelKeys: [app]}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: zonal}
    allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, generation: 1}, spec: {minAvailable: 50%, selector: {}}}
  - {apiVersion: batch/v1, kind: Job, metadata: {generateName: once-}, spec: {parallelism: 2, template: {spec: {containers: [{name: c}]}}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: a}}}
