package sh.tenon.core.disruption.method;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.disruption.policy.Candidate;
import sh.tenon.core.disruption.policy.ReplacementRequest;
import sh.tenon.core.lifecycle.registration.LaunchedWith;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;

/**
 * Compares nodes with what their pool would launch now. Only a difference between two known values counts: what could
 * not be looked up, or was not recorded by an earlier release, drifts nothing.
 */
final class DriftDetector {
    /** The scheduler may still make room for a DaemonSet's pod by preemption. */
    private static final Duration DAEMON_TIMEOUT = Duration.ofMinutes(1);

    private final Snapshot snapshot;
    private final Map<String, Map<String, NodeType>> typesByPool = new HashMap<>();
    private final List<Pod> stuckDaemons;

    DriftDetector(Snapshot snapshot) {
        this.snapshot = snapshot;
        Instant longAgo = snapshot.now().minus(DAEMON_TIMEOUT);
        stuckDaemons = snapshot.cluster().pods().stream()
                .filter(pod -> pod.nodeName() == null && pod.unschedulable() && pod.ownedBy(Owner.DAEMON_SET))
                .filter(pod ->
                        pod.nominatedNodeName() == null && pod.createdAt().isBefore(longAgo))
                .toList();
    }

    Optional<ReplacementRequest> of(Candidate candidate) {
        return all(candidate).stream().findFirst();
    }

    /** Every way in which the node has drifted. */
    List<ReplacementRequest> all(Candidate candidate) {
        var found = new LinkedHashMap<String, String>();
        NodePool pool = candidate.pool();
        if (templateChanged(candidate.claim(), pool)) {
            found.put("template", "the template of pool %s has changed".formatted(pool.name()));
        } else if (snapshot.classFault(pool).isEmpty()) {
            ResolvedClass nodeClass =
                    snapshot.nodeClass(pool.template().nodeClass()).orElseThrow();
            NodeType type = typesByPool
                    .computeIfAbsent(
                            pool.name(),
                            name -> nodeClass.typesFor(pool).stream()
                                    .collect(Collectors.toMap(NodeType::name, each -> each, (a, b) -> a)))
                    .get(candidate.claim().instanceType());
            if (type != null) {
                requirement(candidate, type).ifPresent(reason -> found.put("requirements", reason));
                image(candidate.claim(), type, nodeClass).ifPresent(reason -> found.put("AMI", reason));
            }
            againstClass(candidate.claim(), nodeClass, found);
        }
        daemon(candidate).ifPresent(reason -> found.put("DaemonSets", reason));
        FullNodeAffinity.of(snapshot).from(candidate).stream()
                .findFirst()
                .ifPresent(pod -> found.put(
                        FullNodeAffinity.DRIFT,
                        "a pod of %s must run beside one of its pods, and does not fit".formatted(pod.workload())));
        return found.entrySet().stream()
                .map(entry -> new ReplacementRequest(candidate, entry.getKey(), entry.getValue()))
                .toList();
    }

    private static Optional<String> requirement(Candidate candidate, NodeType type) {
        NodeClaim claim = candidate.claim();
        for (Requirement requirement : candidate.pool().requirements()) {
            String key = requirement.key();
            String value = claim.labels().getOrDefault(key, type.labels().get(key));
            if (!requirement.admits(
                    value != null ? value : candidate.node().labels().get(key))) {
                return Optional.of("it does not meet the requirement " + requirement);
            }
        }
        return Optional.empty();
    }

    private Optional<String> image(NodeClaim claim, NodeType type, ResolvedClass nodeClass) {
        String running = requireNonNull(claim.machine()).imageId();
        if (running.isEmpty() || type.imageId().isEmpty() || running.equals(type.imageId())) return Optional.empty();
        Duration minAge = nodeClass.spec().minImageAge();
        boolean tooNew = !minAge.isZero()
                && nodeClass.images().stream()
                        .anyMatch(image -> image.id().equals(type.imageId())
                                && snapshot.now().isBefore(image.createdAt().plus(minAge)));
        return tooNew
                ? Optional.empty()
                : Optional.of("it runs %s and its class now selects %s".formatted(running, type.imageId()));
    }

    private static void againstClass(NodeClaim claim, ResolvedClass nodeClass, Map<String, String> found) {
        NodeClaim.InstanceDetails machine = requireNonNull(claim.machine());
        String name = nodeClass.spec().name();
        List<String> changed = changed(claim.classFingerprint(), nodeClass.fingerprint());
        if (!changed.isEmpty())
            found.put("class", "class %s has changed: %s".formatted(name, String.join(", ", changed)));
        if (!machine.subnetId().isEmpty()
                && !nodeClass.subnets().isEmpty()
                && nodeClass.subnets().stream().noneMatch(subnet -> subnet.id().equals(machine.subnetId()))) {
            found.put("subnet", "class %s no longer selects %s".formatted(name, machine.subnetId()));
        }
        var selected = new TreeSet<String>();
        nodeClass.securityGroups().forEach(group -> selected.add(group.id()));
        var attached = new TreeSet<>(machine.securityGroupIds());
        if (!selected.isEmpty() && !attached.isEmpty() && !selected.equals(attached)) {
            found.put(
                    "security groups",
                    "it has the security groups %s and its class selects %s".formatted(attached, selected));
        }
        if (nodeClass.spec().launchTemplate() == null
                && !Objects.equals(machine.placementGroupId(), nodeClass.placementGroupId())) {
            found.put("placement group", "class %s selects another placement group".formatted(name));
        }
        String reservation = claim.labels().get(Keys.RESERVATION_ID);
        if (reservation != null
                && claim.capacityType().equals(CapacityType.RESERVED.label())
                && nodeClass.reservations().stream()
                        .noneMatch(held -> held.reservation().id().equals(reservation))) {
            found.put("reservation", "class %s no longer selects %s".formatted(name, reservation));
        }
    }

    private Optional<String> daemon(Candidate candidate) {
        Node node = candidate.node();
        List<Pod> forThisNode = stuckDaemons.stream()
                .filter(pod -> pod.spec().selects(node.name(), node.labels())
                        && pod.spec()
                                .toleratesAll(node.minusTaint(Taint.DISRUPTED).taints()))
                .toList();
        if (forThisNode.isEmpty()) return Optional.empty();
        List<Pod> staying =
                candidate.pods().stream().filter(pod -> pod.deletedAt() == null).toList();
        Resources free = node.allocatable()
                .minus(Resources.sum(staying, pod -> pod.spec().requests()));
        return forThisNode.stream()
                .filter(pod ->
                        !DeviceCounts.withoutDevices(pod.spec().requests()).fitsIn(free))
                .filter(pod ->
                        staying.stream().noneMatch(other -> other.workload().equals(pod.workload())))
                .map(pod -> "DaemonSet %s no longer fits on it".formatted(pod.workload()))
                .min(Comparator.naturalOrder());
    }

    private static boolean templateChanged(NodeClaim claim, NodePool pool) {
        return claim.templateFingerprint().isEmpty()
                ? !inOrder(claim.template()).equals(inOrder(pool.template()))
                : !changed(claim.templateFingerprint(), LaunchedWith.fingerprint(pool.template()))
                        .isEmpty();
    }

    /** The fields that both fingerprints have, with different digests. */
    private static List<String> changed(Map<String, String> before, Map<String, String> now) {
        return before.entrySet().stream()
                .filter(field ->
                        !now.getOrDefault(field.getKey(), field.getValue()).equals(field.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    /** The order of taints means nothing. */
    private static NodeTemplate inOrder(NodeTemplate template) {
        if (template.taints().size() < 2 && template.startupTaints().size() < 2) return template;
        Comparator<Taint> order = Comparator.comparing(Taint::toString);
        return template.with()
                .taints(template.taints().stream().sorted(order).toList())
                .startupTaints(template.startupTaints().stream().sorted(order).toList())
                .build();
    }
}
