# Each role is named after the group that it is bound to.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "tenon:reconciler"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [nodes/status, pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces, persistentvolumeclaims, persistentvolumes, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [limitranges, resourcequotas], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [nodepools.karpenter.sh], verbs: [get]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [nodeclaims.karpenter.sh], verbs: [get]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes, storageclasses, volumeattachments], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, patch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [karpenter.sh], resources: [nodeoverlays], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodepools/status, nodeclaims/status, nodeoverlays/status], verbs: [patch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers, provisioningrequests], verbs: [list]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers/status, provisioningrequests/status], verbs: [patch]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list, patch]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "tenon:reconciler"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "tenon:reconciler"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "tenon:reconciler"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "tenon:reconciler", namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [kube-dns], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "tenon:reconciler", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "tenon:reconciler"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "tenon:reconciler"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "tenon:router"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "tenon:router"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "tenon:router"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "tenon:router"}
---
# RBAC cannot name fields. A write to pods/status cannot change a pod's spec, but it can change its labels and readiness.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tenon-pod-writes}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}
  matchConditions:
    - name: by-tenon
      expression: "'tenon:reconciler' in request.userInfo.?groups.orValue([])"
  variables:
    - {name: metadata, expression: "[dyn(oldObject.metadata), dyn(object.metadata)]"}
    - {name: annotations, expression: "[oldObject, object].map(pod, dyn(pod.metadata.?annotations.orValue({})))"}
    - {name: status, expression: "[dyn(oldObject.status), dyn(object.status)]"}
  validations:
    - message: Tenon may change no metadata of a pod but its deletion cost
      expression: >-
        variables.metadata.all(one, one.all(key, key in ['annotations', 'managedFields']
        || variables.metadata.all(other, key in other && other[key] == one[key])))
        && variables.annotations.all(one, one.all(key,
        key in ['controller.kubernetes.io/pod-deletion-cost', 'tenon.sh/pod-deletion-cost']
        || variables.annotations.all(other, key in other && other[key] == one[key])))
    - message: Tenon may change no status of a pod but its nominated node
      expression: >-
        variables.status.all(one, one.all(key, key == 'nominatedNodeName'
        || variables.status.all(other, key in other && other[key] == one[key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tenon-pod-writes}
spec: {policyName: tenon-pod-writes, validationActions: [Deny]}
---
# Tenon writes only the hash annotations of pools and classes, and only its own NodeClaims.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tenon-resource-writes}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodepools], operations: [UPDATE]}
      - {apiGroups: [karpenter.k8s.aws], apiVersions: [v1], resources: [ec2nodeclasses], operations: [UPDATE]}
      - {apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodeclaims, nodeclaims/status], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: by-tenon
      expression: "'tenon:reconciler' in request.userInfo.?groups.orValue([])"
  variables:
    - {name: claim, expression: "request.kind.kind == 'NodeClaim'"}
    - {name: versions, expression: "[dyn(oldObject), dyn(object)].filter(one, one != null)"}
    - {name: annotations, expression: "variables.versions.map(one, one.metadata.?annotations.orValue({}))"}
  validations:
    - message: Tenon may change no NodeClaim of another class group, such as EKS Auto Mode's
      expression: "!variables.claim || variables.versions.all(one, one.spec.nodeClassRef.group == 'karpenter.k8s.aws')"
    - message: Tenon may change nothing in a pool or a class but its hash annotations
      expression: >-
        variables.claim || (variables.versions[0].spec == variables.versions[1].spec
        && variables.versions[0].metadata.?labels == variables.versions[1].metadata.?labels
        && variables.versions[0].metadata.?finalizers == variables.versions[1].metadata.?finalizers
        && variables.versions[0].metadata.?ownerReferences == variables.versions[1].metadata.?ownerReferences
        && variables.annotations.all(one, one.all(key,
        key.matches('^karpenter[.](sh/nodepool|k8s[.]aws/ec2nodeclass)-hash(-version)?$')
        || variables.annotations.all(other, key in other && other[key] == one[key]))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tenon-resource-writes}
spec: {policyName: tenon-resource-writes, validationActions: [Deny]}
---
# Without this, a spot warning's evictions would queue with every kubectl user's requests, in global-default.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: tenon}
spec:
  matchingPrecedence: 1000
  priorityLevelConfiguration: {name: workload-high}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: Group, group: {name: "tenon:reconciler"}}
        - {kind: Group, group: {name: "tenon:router"}}
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
