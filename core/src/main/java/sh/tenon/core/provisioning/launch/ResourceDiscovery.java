package sh.tenon.core.provisioning.launch;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.provisioning.reservation.StateNodes;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.observed.ObservedResources;
import sh.tenon.core.state.observed.ObservedResources.Report;
import sh.tenon.core.state.observed.ObservedResources.Shortage;

/** Learns the {@link ExtendedResources} of one pool from its nodes. */
final class ResourceDiscovery {
    /** One node may only have been faulty, so a declaration is soon tried once more. */
    private static final Duration FIRST_WAIT = Duration.ofHours(1);

    private static final Duration LATER_WAIT = Duration.ofHours(24);

    private final Snapshot snapshot;
    private final NodePool pool;
    private final ResolvedClass nodeClass;
    private final ExtendedResources known;
    private final SortedMap<String, Report> reports = new TreeMap<>();

    private ResourceDiscovery(Snapshot snapshot, NodePool pool, ResolvedClass nodeClass) {
        this.snapshot = snapshot;
        this.pool = pool;
        this.nodeClass = nodeClass;
        known = new ExtendedResources(snapshot, pool);
    }

    static List<StateChange> learn(Snapshot snapshot) {
        var changes = new ArrayList<StateChange>();
        for (NodePool pool : snapshot.pools()) {
            if (snapshot.classFault(pool).isPresent()) continue;
            var discovery = new ResourceDiscovery(
                    snapshot,
                    pool,
                    snapshot.nodeClass(pool.template().nodeClass()).orElseThrow());
            List<Report> reports = discovery.reports();
            if (!reports.equals(discovery.known.stored()))
                changes.add(new StateChange().put(new ObservedResources(pool.name(), reports)));
        }
        snapshot.state().all(ObservedResources.class).stream()
                .filter(seen -> snapshot.pool(seen.pool()).isEmpty()
                        && snapshot.cluster()
                                .definitions()
                                .rejection(KarpenterResources.POOL, seen.pool())
                                .isEmpty())
                .forEach(seen -> changes.add(new StateChange().delete(seen)));
        return changes;
    }

    private List<Report> reports() {
        known.stored().stream().filter(known::current).forEach(this::put);
        Map<String, List<NodeClaim>> byType = snapshot.claimsOf(pool.name()).stream()
                .filter(this::representative)
                .collect(Collectors.groupingBy(NodeClaim::instanceType));
        var resources = new HashSet<String>();
        reports.values().forEach(report -> resources.add(report.resource()));
        byType.values()
                .forEach(claims -> claims.forEach(claim ->
                        resources.addAll(node(claim).capacity().amounts().keySet())));
        byType.forEach((name, claims) -> known.type(name)
                .map(known::stated)
                .ifPresent(type -> Stream.concat(resources.stream(), type.capacity().amounts().keySet().stream())
                        .filter(Resources::extended)
                        .distinct()
                        .forEach(resource -> amount(type, resource, claims)
                                .ifPresent(amount -> put(report(type, resource, amount))))));
        Set<String> informative = reports.values().stream()
                .filter(report -> report.reported() != report.stated()
                        || declared(known.type(report.instanceType()).orElseThrow(), report.resource()))
                .map(Report::resource)
                .collect(Collectors.toSet());
        return reports.values().stream()
                .filter(report -> informative.contains(report.resource()))
                .toList();
    }

    private void put(Report report) {
        reports.put(report.instanceType() + " " + report.resource(), report);
    }

    /** A drain takes the device plugins off a node, and a node of an earlier class tells nothing of the next one. */
    private boolean representative(NodeClaim claim) {
        Termination termination = claim.termination();
        return (termination == null
                        || (termination.cause() == Termination.Cause.NEVER_INITIALIZED
                                && termination.drainedAt() == null))
                && snapshot.nodeOf(claim).filter(Node::ready).isPresent()
                && claim.template().nodeClass().equals(nodeClass.spec().name())
                && claim.classFingerprint().entrySet().stream()
                        .allMatch(field -> field.getValue()
                                .equals(nodeClass.fingerprint().getOrDefault(field.getKey(), field.getValue())));
    }

    /** That of the newest node that has any. It is none only if a node that is just like the next one has had its time to report. */
    private Optional<Long> amount(NodeType type, String resource, List<NodeClaim> claims) {
        return claims.stream()
                .map(this::node)
                .filter(node -> node.capacity().get(resource) > 0)
                .max(Comparator.comparing(Node::createdAt).thenComparing(Node::name))
                .map(node -> node.capacity().get(resource))
                .or(() -> claims.stream().anyMatch(claim -> conclusive(claim, type))
                        ? Optional.of(0L)
                        : Optional.empty());
    }

    private boolean conclusive(NodeClaim claim, NodeType type) {
        return claim.openedAt() != null
                && !snapshot.now().isBefore(claim.openedAt().plus(StateNodes.INITIALIZES_WITHIN))
                && !claim.classFingerprint().isEmpty()
                && claim.template().equals(pool.template())
                && (type.imageId().isEmpty()
                        || type.imageId().equals(requireNonNull(claim.machine()).imageId()));
    }

    /** A node with fewer devices than the catalog gives its type is faulty, which says nothing of the next. */
    private Report report(NodeType type, String resource, long amount) {
        long stated = type.capacity().get(resource);
        String hardware = ExtendedResources.hardware(type);
        if (amount >= stated || !declared(type, resource))
            return new Report(type.name(), hardware, resource, stated, Math.max(amount, stated), null);
        Report before = reports.get(type.name() + " " + resource);
        Shortage earlier = before == null ? null : before.shortage();
        Shortage shortage = earlier != null && known.holds(earlier)
                ? earlier
                : new Shortage(
                        known.overlayDeclaring(type, resource).orElse(""),
                        known.specDigest(),
                        snapshot.now().plus(earlier == null ? FIRST_WAIT : LATER_WAIT));
        return new Report(type.name(), hardware, resource, stated, amount, shortage);
    }

    private boolean declared(NodeType type, String resource) {
        return known.overlayDeclaring(type, resource).isPresent()
                || nodeClass.spec().userDataCapacity().declares(resource);
    }

    private Node node(NodeClaim claim) {
        return snapshot.nodeOf(claim).orElseThrow();
    }
}
