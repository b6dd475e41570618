# WebhookConfiguration adds what these have in common. The API server evaluates the conditions itself, so a request that
# fails one costs no call: that is what keeps heartbeats away.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: tenon}
webhooks:
  # Events, not pods: the scheduler writes a pod's status inside its loop, and its events outside it.
  - name: pods.tenon.sh
    rules:
      - {apiGroups: [events.k8s.io], apiVersions: [v1], resources: [events], operations: [CREATE]}
    matchConditions:
      - name: failed-scheduling
        expression: has(object.reason) && object.reason in ['FailedScheduling', 'PodUnschedulable']
  # Controllers write these after the fact. One that repeats an earlier event is an update.
  - name: scale-ins.tenon.sh
    rules:
      - {apiGroups: [events.k8s.io], apiVersions: [v1], resources: [events], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: scaled-in
        expression: >-
          (object.?reason == optional.of('ScalingReplicaSet') && object.?note.orValue('').contains('Scaled down'))
          || (object.?reason == optional.of('SuccessfulDelete') && object.?regarding.?kind == optional.of('StatefulSet'))
  - name: nodes.tenon.sh
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes, nodes/status], operations: [CREATE, UPDATE, DELETE]}
    matchConditions:
      - name: tenons-own
        expression: >-
          [object, oldObject].exists(node, node != null && has(node.metadata.labels)
          && ('tenon.sh/nodeclass' in node.metadata.labels || 'tenon.sh/claim' in node.metadata.labels))
      - name: changed
        expression: >-
          request.operation != 'UPDATE'
          || object.?spec.?taints != oldObject.?spec.?taints
          || object.?spec.?unschedulable != oldObject.?spec.?unschedulable
          || object.?status.?allocatable != oldObject.?status.?allocatable
          || object.?status.?conditions.orValue([]).filter(c, c.type == 'Ready').map(c, c.status)
          != oldObject.?status.?conditions.orValue([]).filter(c, c.type == 'Ready').map(c, c.status)
  - name: pools.tenon.sh
    rules:
      - {apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodepools, nodepools/scale], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [karpenter.k8s.aws], apiVersions: [v1], resources: [ec2nodeclasses], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [karpenter.sh], apiVersions: [v1alpha1], resources: [nodeoverlays], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [autoscaling.x-k8s.io], apiVersions: [v1beta1], resources: [capacitybuffers], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [autoscaling.x-k8s.io], apiVersions: [v1], resources: [provisioningrequests], operations: [CREATE, DELETE]}
    matchConditions:
      - name: changed
        expression: >-
          request.operation != 'UPDATE'
          || object.?spec != oldObject.?spec
          || object.metadata.?annotations != oldObject.metadata.?annotations
  - name: nodeclaims.tenon.sh
    objectSelector:
      matchExpressions: [{key: tenon.sh/claim, operator: Exists}]
    rules:
      - {apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodeclaims], operations: [DELETE]}
