package sh.tenon.core.provisioning.launch;

import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.CapacityRule;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.state.observed.ObservedResources;
import sh.tenon.core.state.observed.ObservedResources.Report;
import sh.tenon.core.state.observed.ObservedResources.Shortage;

/**
 * The extended resources and huge pages to expect of one pool's new nodes. The catalog, the user data and the overlays <em>state</em>
 * amounts, the later overriding the earlier. What nodes have reported overrides them all.
 *
 * <p>A type that has had no node is judged by the others. Say that an overlay declares 4 of a resource and an m6a.large reports none.
 * Then no type is expected to have any until one of its nodes shows otherwise, or each would be bought in turn. A resource that
 * nothing states is expected on the types of the same architecture and accelerators.
 */
public final class ExtendedResources {
    private static final List<String> HARDWARE = Stream.of(
                    "gpu-name", "gpu-count", "accelerator-name", "accelerator-count")
            .map(name -> "karpenter.k8s.aws/instance-" + name)
            .toList();

    private final Snapshot snapshot;
    private final NodePool pool;
    private final List<CapacityRule> rules;
    private final Map<String, List<Report>> byResource;

    ExtendedResources(Snapshot snapshot, NodePool pool) {
        this.snapshot = snapshot;
        this.pool = pool;
        rules = NodeOverlay.capacityFor(pool, snapshot.cluster().definitions().overlays());
        byResource = stored().stream()
                .filter(report -> current(report) && (report.shortage() == null || holds(report.shortage())))
                .collect(Collectors.groupingBy(Report::resource, TreeMap::new, Collectors.toList()));
    }

    /**
     * A declaration that nodes have not borne out.
     *
     * @param overlay empty if it is the user data's
     */
    public record Unmet(String overlay, String message) {}

    /** One for each resource and declaration. */
    public static List<Unmet> unmet(Snapshot snapshot, NodePool pool) {
        var extended = new ExtendedResources(snapshot, pool);

        var unmet = new TreeMap<String, Unmet>();
        extended.byResource.forEach((resource, reports) -> reports.forEach(report -> {
            Shortage shortage = report.shortage();
            if (shortage == null) return;
            String message =
                    "%s declares %s of %s, but a node of pool %s (%s) reported %s; Tenon plans with that, and tries again after a change to the declaration, the pool, its class or the DaemonSets, or at %s"
                            .formatted(
                                    shortage.overlay().isEmpty()
                                            ? "the user data of class "
                                                    + pool.template().nodeClass()
                                            : "overlay " + shortage.overlay(),
                                    Quantity.format(resource, report.stated()),
                                    resource,
                                    pool.name(),
                                    report.instanceType(),
                                    report.reported() == 0 ? "none" : Quantity.format(resource, report.reported()),
                                    shortage.until().truncatedTo(ChronoUnit.SECONDS));
            unmet.putIfAbsent(resource + " " + shortage.overlay(), new Unmet(shortage.overlay(), message));
        }));
        return List.copyOf(unmet.values());
    }

    NodeType expected(NodeType estimated) {
        NodeType type = stated(estimated);
        if (byResource.isEmpty()) return type;
        var amounts = new HashMap<String, Long>();
        byResource.forEach((resource, reports) -> expected(type, type.capacity().get(resource), reports)
                .ifPresent(amount -> amounts.put(resource, amount)));
        return type.withExtended(amounts);
    }

    private static Optional<Long> expected(NodeType type, long stated, List<Report> reports) {
        Optional<Long> own = reports.stream()
                .filter(report -> report.instanceType().equals(type.name()))
                .map(Report::reported)
                .findFirst();
        if (own.isPresent()) return own;
        String hardware = hardware(type);
        return reports.stream()
                .filter(report -> report.shortage() == null
                        ? report.stated() == stated && report.hardware().equals(hardware)
                        : stated > 0)
                .map(report -> report.stated() == stated
                        ? report.reported()
                        : (long) Math.ceil((double) stated * report.reported() / report.stated()))
                .min(Comparator.naturalOrder());
    }

    NodeType stated(NodeType estimated) {
        return rules.isEmpty() ? estimated : estimated.withExtended(CapacityRule.declared(rules, estimated));
    }

    Optional<String> overlayDeclaring(NodeType type, String resource) {
        return rules.stream()
                .filter(rule -> rule.amounts().containsKey(resource) && rule.covers(type))
                .map(CapacityRule::overlay)
                .findFirst();
    }

    List<Report> stored() {
        return snapshot.state()
                .find(ObservedResources.keyOf(pool.name()), ObservedResources.class)
                .map(ObservedResources::reports)
                .orElse(List.of());
    }

    /** Whether what was stated for its type is still stated, and nothing has changed that could mend a shortage. */
    boolean current(Report report) {
        return type(report.instanceType())
                        .filter(type -> stated(type).capacity().get(report.resource()) == report.stated())
                        .isPresent()
                && (report.shortage() == null || report.shortage().specDigest().equals(specDigest()));
    }

    boolean holds(Shortage shortage) {
        return snapshot.now().isBefore(shortage.until());
    }

    /** A device plugin is a DaemonSet, so a new one, or one that runs in new places, may bring what was missing. */
    String specDigest() {
        return Digest.of(
                snapshot.specDigestOf(pool.name())
                        + snapshot.cluster().daemonSets().stream()
                                .map(set -> set.name()
                                        + new TreeMap<>(set.spec().nodeSelector())
                                        + set.spec().nodeAffinity()
                                        + set.spec().tolerations())
                                .sorted()
                                .toList(),
                12);
    }

    Optional<NodeType> type(String name) {
        return snapshot.nodeClass(pool.template().nodeClass()).stream()
                .flatMap(nodeClass -> nodeClass.types().stream())
                .filter(type -> type.name().equals(name))
                .findFirst();
    }

    static String hardware(NodeType type) {
        return Stream.concat(Stream.of(Keys.ARCH), HARDWARE.stream())
                .flatMap(key -> Stream.ofNullable(type.labels().get(key)))
                .collect(Collectors.joining("/"));
    }
}
