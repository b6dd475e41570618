package sh.tenon.systemtest.lab;

import java.util.List;
import java.util.Locale;

/** Small manifests for lab tests, as YAML that can be concatenated. */
public final class Samples {
    private Samples() {}

    /** AL2023 on the lab's subnets, security group and node role. */
    public static String nodeClass(String name) {
        return """
                ---
                apiVersion: karpenter.k8s.aws/v1
                kind: EC2NodeClass
                metadata: {name: %s}
                spec:
                  role: lab-node
                  amiSelectorTerms: [{alias: al2023@latest}]
                  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: lab}}]
                  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: lab}}]
                """.formatted(name);
    }

    /** On-demand x86 nodes of the class {@code default}. The extra YAML holds fields of {@code spec}, such as {@code limits}. */
    public static String pool(String name, String extraSpec) {
        return pool(name, List.of("on-demand"), "", extraSpec);
    }

    /** The extra template YAML holds fields of {@code spec.template.spec}, such as {@code startupTaints}. */
    public static String pool(String name, List<String> capacityTypes, String extraTemplate, String extraSpec) {
        return """
                ---
                apiVersion: karpenter.sh/v1
                kind: NodePool
                metadata: {name: %s}
                spec:
                  template:
                    spec:
                      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
                      requirements:
                        - {key: karpenter.sh/capacity-type, operator: In, values: %s}
                        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
                        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
                """.formatted(name, capacityTypes)
                + extraTemplate.stripIndent().indent(6)
                + extraSpec.stripIndent().indent(2);
    }

    /** Named {@code team}, in the namespace {@code default}. */
    public static String quota(int pods) {
        return """
                ---
                apiVersion: v1
                kind: ResourceQuota
                metadata: {name: team}
                spec: {hard: {pods: "%d"}}
                """.formatted(pods);
    }

    /** For objects of any content, outside namespaces. It has the annotation that marks Karpenter's generated CRDs. */
    public static String crd(String kind, String group, String version) {
        return """
                ---
                apiVersion: apiextensions.k8s.io/v1
                kind: CustomResourceDefinition
                metadata: {name: %1$ss.%3$s, annotations: {controller-gen.kubebuilder.io/version: v0.19.0}}
                spec:
                  group: %3$s
                  scope: Cluster
                  names: {kind: %2$s, plural: %1$ss}
                  versions:
                    - {name: %4$s, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
                """.formatted(kind.toLowerCase(Locale.ROOT), kind, group, version);
    }

    /** Karpenter's Deployment. It stays off the pools' nodes, as the real one does. */
    public static String karpenter(String namespace, int replicas) {
        return deployment("karpenter", replicas, "100m", "100Mi", "nodeSelector: {role: system}")
                .replace(
                        "namespace: default}",
                        "namespace: %s, labels: {app.kubernetes.io/name: karpenter}}".formatted(namespace));
    }

    /** In the namespace {@code default}, with pods labelled {@code app: NAME}. */
    public static String deployment(String name, int replicas, String cpu, String memory) {
        return deployment(name, replicas, cpu, memory, "");
    }

    /** The extra YAML holds fields of the pod's {@code spec}. */
    public static String deployment(String name, int replicas, String cpu, String memory, String extraPodSpec) {
        return """
                ---
                apiVersion: apps/v1
                kind: Deployment
                metadata: {name: %1$s, namespace: default}
                spec:
                  replicas: %2$d
                  selector: {matchLabels: {app: %1$s}}
                  template:
                    metadata: {labels: {app: %1$s}}
                    spec:
                      containers:
                        - {name: app, image: app, resources: {requests: {cpu: "%3$s", memory: "%4$s"}}}
                """.formatted(name, replicas, cpu, memory)
                + extraPodSpec.stripIndent().indent(6);
    }
}
