package sh.tenon.core.sleep;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.disruption.policy.Blocker;
import sh.tenon.core.disruption.policy.DisruptionBlockers;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.SleepState;

/**
 * Finds the pods that go on running in pools that are asleep, and so the nodes that stay.
 *
 * <p>First come the protected pods, and one pod of each webhook without which the cluster could not wake. While any of those
 * runs, or any workload on a node that is awake, it needs DNS, volumes and admission. One pod of each system workload then stays
 * too, on as few further nodes as a greedy choice finds.
 */
public final class SleepBlockers {
    /** One of these pods has to run. */
    private record Need(List<Pod> pods, String reason) {}

    private final Snapshot snapshot;
    private final List<AdmissionWebhook> webhooks;
    private final Map<String, Map<String, String>> namespaceLabels;
    private final Map<String, NodeClaim> claimsByNode = new TreeMap<>();
    private final Set<String> staying = new HashSet<>();
    private final Map<String, String> kept = new TreeMap<>();
    private final Set<String> needed = new TreeSet<>();

    public SleepBlockers(
            Snapshot snapshot, List<AdmissionWebhook> webhooks, Map<String, Map<String, String>> namespaceLabels) {
        this.snapshot = snapshot;
        this.webhooks = webhooks;
        this.namespaceLabels = namespaceLabels;
        for (NodeClaim claim : sleeping(snapshot))
            snapshot.nodeOf(claim).ifPresent(node -> claimsByNode.put(node.name(), claim));
        claimsByNode.values().forEach(this::keepProtected);
        List<Pod> live = snapshot.cluster().pods().stream()
                .filter(pod -> !pod.finished() && pod.deletedAt() == null)
                .toList();
        meet(webhooks.stream()
                .flatMap(webhook -> needToWake(webhook, live).stream())
                .toList());
        if (!kept.isEmpty() || live.stream().anyMatch(pod -> pod.movable() && !system(pod) && onAwakeNode(pod)))
            meet(live.stream()
                    .filter(pod -> pod.movable() && system(pod))
                    .collect(Collectors.groupingBy(Pod::workload, TreeMap::new, Collectors.toList()))
                    .entrySet()
                    .stream()
                    .filter(workload -> !canMove(workload.getValue()))
                    .map(workload ->
                            new Need(workload.getValue(), "the pods that go on running need " + workload.getKey()))
                    .toList());
    }

    /** The claims of sleeping pools. One that was bought for a needed pod joins them once that pod has had its chance. */
    public static List<NodeClaim> sleeping(Snapshot snapshot) {
        return snapshot.servedClaims().stream()
                .filter(claim -> snapshot.asleep(claim.pool()) && claim.machine() != null)
                .filter(claim -> !boughtAsleep(claim, snapshot)
                        || claim.terminating()
                        || claim.podReservations().isEmpty())
                .toList();
    }

    static SleepState.Asleep sleepOf(NodeClaim claim, Snapshot snapshot) {
        return requireNonNull(snapshot.state().sleep().pools().get(claim.pool()));
    }

    public boolean stays(Pod pod) {
        return staying.contains(pod.uid());
    }

    /** Why each node stays that does, by claim name. */
    public Map<String, String> kept() {
        return kept;
    }

    /** The workloads that have to run, and have pods but none on a node. */
    List<String> needed() {
        return List.copyOf(needed);
    }

    /** Whether other pods may depend on it without naming it. */
    boolean system(Pod pod) {
        return pod.critical() || pod.namespace().equals("kube-system") || servesWebhook(pod);
    }

    boolean servesWebhook(Pod pod) {
        return webhooks.stream().anyMatch(webhook -> webhook.servedBy(pod));
    }

    private static boolean boughtAsleep(NodeClaim claim, Snapshot snapshot) {
        return claim.createdAt().isAfter(sleepOf(claim, snapshot).since());
    }

    private void keepProtected(NodeClaim claim) {
        if (sleepOf(claim, snapshot).forced()) return;
        Node node = snapshot.nodeOf(claim).orElseThrow();
        Optional<String> ofNode =
                DisruptionBlockers.of(node).map(Blocker::message).filter(any -> !claim.terminating());
        ofNode.ifPresent(reason -> kept.put(claim.name(), reason));
        snapshot.podsOn(claim).stream()
                .filter(pod -> !pod.finished() && pod.deletedAt() == null)
                .sorted(Comparator.comparing(Pod::key))
                .forEach(pod -> ofNode.or(() -> protection(pod, node)).ifPresent(reason -> keep(pod, reason)));
    }

    private Optional<String> protection(Pod pod, Node node) {
        String reason = null;
        if (pod.doNotDisrupt(snapshot.now())) reason = "is annotated " + Keys.DO_NOT_DISRUPT;
        else if (pod.belongsToNode()) return Optional.empty();
        else if ("false".equals(pod.annotations().get(Keys.SAFE_TO_EVICT)))
            reason = "is annotated %s: false".formatted(Keys.SAFE_TO_EVICT);
        else if (pod.owner() == null) reason = "has no controller, so it would not come back";
        else if (hasLocalVolume(pod, node)) reason = "has a persistent volume that would be lost with the node";
        return Optional.ofNullable(reason).map(why -> "pod " + pod.key() + " " + why);
    }

    /** Drivers name the node under keys of their own, so it is the value that tells. */
    private boolean hasLocalVolume(Pod pod, Node node) {
        List<String> names = List.of(node.name(), node.labels().getOrDefault(Keys.HOSTNAME, node.name()));
        return pod.spec().volumeClaims().stream()
                .flatMap(name -> snapshot.cluster().storage().claim(pod.namespace(), name).stream())
                .flatMap(claim -> claim.topology().stream())
                .flatMap(term -> Stream.concat(term.requirements().stream(), term.nameRequirements().stream()))
                .anyMatch(requirement -> !Collections.disjoint(requirement.values(), names));
    }

    private Optional<Need> needToWake(AdmissionWebhook webhook, List<Pod> live) {
        List<Pod> backends = live.stream().filter(webhook::servedBy).toList();
        return webhook.blocksFirstNode(snapshot.cluster().daemonSets(), namespaceLabels)
                .or(() -> Optional.of("the removal of Nodes").filter(any -> webhook.coversNodes("nodes", "DELETE")))
                .or(() -> Optional.of("the start of its own pods")
                        .filter(any -> backends.stream()
                                .anyMatch(pod -> webhook.coversPod(
                                                pod.spec(), "pods/binding", "CREATE", namespaceLabels)
                                        || webhook.coversPod(pod.spec(), "pods/status", "UPDATE", namespaceLabels))))
                .or(() -> webhooks.stream()
                        .flatMap(other -> withoutSuccessor(other, live).stream())
                        .filter(pod -> webhook.coversPod(pod.spec(), "pods", "CREATE", namespaceLabels))
                        .findFirst()
                        .map(pod -> "new pods of " + pod.workload()))
                .map(what -> new Need(
                        backends,
                        "webhook %s fails closed, and with no pod of its own would refuse %s"
                                .formatted(webhook.name(), what)));
    }

    /** One of the webhook's pods, if all of them are to stop and none has been admitted yet to start it again. */
    private Optional<Pod> withoutSuccessor(AdmissionWebhook webhook, List<Pod> live) {
        List<Pod> backends = live.stream().filter(webhook::servedBy).toList();
        return backends.stream().allMatch(this::onSleepingNode)
                ? backends.stream().min(Comparator.comparing(Pod::key))
                : Optional.empty();
    }

    /** A lone replica cannot be ready elsewhere first. It goes if a node that is awake would take its successor. */
    private boolean canMove(List<Pod> replicas) {
        Pod pod = replicas.get(0);
        return replicas.size() == 1
                && onSleepingNode(pod)
                && !boughtAsleep(claimOf(pod), snapshot)
                && snapshot.cluster().nodes().values().stream()
                        .filter(node -> node.ready() && !node.cordoned() && awake(node))
                        .anyMatch(node -> pod.spec().matchesNode(node.name(), node.labels(), node.taints()));
    }

    private void meet(List<Need> needs) {
        var open = new ArrayList<Need>();
        for (Need need : needs) {
            if (need.pods().stream()
                    .anyMatch(pod -> stays(pod) || (pod.ready() && pod.nodeName() != null && !onSleepingNode(pod))))
                continue;
            if (!keepable(need).isEmpty()) open.add(new Need(keepable(need), need.reason()));
            else if (need.pods().stream().allMatch(pod -> pod.nodeName() == null))
                need.pods().forEach(pod -> needed.add(pod.workload()));
        }
        while (!open.isEmpty()) {
            Map<NodeClaim, Long> met = open.stream()
                    .flatMap(need -> need.pods().stream().map(this::claimOf).distinct())
                    .collect(Collectors.groupingBy(claim -> claim, Collectors.counting()));
            NodeClaim best = Collections.min(
                    met.keySet(),
                    Comparator.comparing((NodeClaim claim) -> !kept.containsKey(claim.name()))
                            .thenComparing(claim -> -met.getOrDefault(claim, 0L))
                            .thenComparingDouble(NodeClaim::hourlyCost)
                            .thenComparing(NodeClaim::name));
            for (Need need : open)
                need.pods().stream()
                        .filter(pod -> claimOf(pod).equals(best))
                        .min(Comparator.comparing(Pod::key))
                        .ifPresent(pod -> keep(pod, need.reason()));
            open.removeIf(need -> need.pods().stream().anyMatch(this::stays));
        }
    }

    /** The ready ones, if there are any. */
    private List<Pod> keepable(Need need) {
        List<Pod> pods = need.pods().stream()
                .filter(pod -> onSleepingNode(pod) && !claimOf(pod).terminating())
                .toList();
        return pods.stream().anyMatch(Pod::ready)
                ? pods.stream().filter(Pod::ready).toList()
                : pods;
    }

    private void keep(Pod pod, String reason) {
        staying.add(pod.uid());
        kept.putIfAbsent(claimOf(pod).name(), reason);
    }

    private NodeClaim claimOf(Pod pod) {
        return requireNonNull(claimsByNode.get(pod.nodeName()));
    }

    private boolean onSleepingNode(Pod pod) {
        return pod.nodeName() != null && claimsByNode.containsKey(pod.nodeName());
    }

    private boolean onAwakeNode(Pod pod) {
        Node node = pod.nodeName() == null ? null : snapshot.cluster().nodes().get(pod.nodeName());
        return node != null && awake(node);
    }

    /** A node of Tenon's may outlive its claim for a while, so its label counts too. */
    private boolean awake(Node node) {
        return !snapshot.asleep(snapshot.claimOf(node.instanceId())
                .map(NodeClaim::pool)
                .orElse(node.labels().getOrDefault(Keys.NODE_POOL, "")));
    }
}
