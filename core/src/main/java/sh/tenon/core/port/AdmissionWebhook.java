package sh.tenon.core.port;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;

/**
 * An admission webhook that fails closed and is served from inside the cluster. While none of its pods runs, the API server
 * refuses every request that it covers.
 *
 * @param configuration the name of the object that lists it
 * @param namespace of its Service
 * @param backends the Service's selector
 * @param conditional whether it has match conditions, which only the API server can evaluate
 */
public record AdmissionWebhook(
        String name,
        String configuration,
        String namespace,
        String service,
        LabelSelector backends,
        List<Rule> rules,
        LabelSelector namespaceSelector,
        LabelSelector objectSelector,
        boolean conditional) {
    private static final String SYSTEM = "kube-system";

    public record Rule(List<String> apiGroups, List<String> operations, List<String> resources, String scope) {}

    public boolean servedBy(Pod pod) {
        return pod.namespace().equals(namespace) && backends.matches(pod.spec().labels());
    }

    /** What it would refuse that the first node has to do, if anything. The cluster could then never start from zero nodes. */
    public Optional<String> blocksFirstNode(
            List<DaemonSet> daemonSets, Map<String, Map<String, String>> namespaceLabels) {
        if (coversNodes("nodes", "CREATE") || coversNodes("nodes", "UPDATE") || coversNodes("nodes/status", "UPDATE"))
            return Optional.of("new Nodes");
        if (objectSelector.matches(Map.of())
                && inNamespace("kube-node-lease", namespaceLabels)
                && covers("coordination.k8s.io", "leases", "CREATE")) return Optional.of("the kubelets' leases");
        return daemonSets.stream()
                .filter(set -> set.spec().namespace().equals(SYSTEM))
                .filter(set -> coversPod(set.spec(), "pods", "CREATE", namespaceLabels)
                        || coversPod(set.spec(), "pods/binding", "CREATE", namespaceLabels))
                .findFirst()
                .map(set -> "the pods of DaemonSet " + SYSTEM + "/" + set.name());
    }

    /** @param resource {@code nodes}, or one of its subresources */
    public boolean coversNodes(String resource, String operation) {
        boolean anyNode = objectSelector.matches(Map.of())
                || objectSelector.requirements().stream()
                        .allMatch(requirement -> requirement.key().matches(".*(kubernetes\\.io|karpenter\\.sh)/.*"));
        return anyNode && covers("", resource, operation);
    }

    /** @param resource {@code pods}, or one of its subresources */
    public boolean coversPod(
            PodSchedulingSpec pod,
            String resource,
            String operation,
            Map<String, Map<String, String>> namespaceLabels) {
        return covers("", resource, operation)
                && inNamespace(pod.namespace(), namespaceLabels)
                && objectSelector.matches(pod.labels());
    }

    private boolean inNamespace(String other, Map<String, Map<String, String>> namespaceLabels) {
        return namespaceSelector.matches(
                namespaceLabels.getOrDefault(other, Map.of("kubernetes.io/metadata.name", other)));
    }

    private boolean covers(String group, String resource, String operation) {
        String[] parts = resource.split("/");
        List<String> spellings = parts.length == 1
                ? List.of(resource, "*", "*/*", resource + "/*")
                : List.of(resource, "*/*", parts[0] + "/*", "*/" + parts[1]);
        String otherScope = parts[0].equals("nodes") ? "Namespaced" : "Cluster";
        return rules.stream()
                .anyMatch(rule -> !Collections.disjoint(rule.apiGroups(), List.of(group, "*"))
                        && !Collections.disjoint(rule.operations(), List.of(operation, "*"))
                        && !Collections.disjoint(rule.resources(), spellings)
                        && !otherScope.equals(rule.scope()));
    }
}
