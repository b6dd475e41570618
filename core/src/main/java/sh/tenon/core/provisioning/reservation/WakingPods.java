package sh.tenon.core.provisioning.reservation;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Quotas;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.resource.Resources;

/**
 * Placeholder pods for the replicas that do not exist yet while a cluster wakes, so that one plan holds the whole fleet.
 *
 * <p>A StatefulSet that starts in order has only its first pod, and a controller has none if a sleeping webhook refused them. They
 * count as headroom: room is bought and kept for them, in their volumes' zones, but no node waits for them before it opens.
 */
public final class WakingPods {
    private static final int MAX_COUNT = 2_500;

    private WakingPods() {}

    /** Without the replicas that {@link ExpectedPods} plans for already. */
    public static List<Pod> of(Snapshot snapshot) {
        ClusterView cluster = snapshot.cluster();
        if (!snapshot.state().sleep().waking() || cluster.partial()) return List.of();
        var quotas = new Quotas(requireNonNullElse(cluster.quotas(), List.of()));
        Map<List<Object>, List<Pod>> byOwner = Stream.concat(
                        cluster.pods().stream(), ExpectedPods.of(snapshot).stream())
                .filter(pod -> pod.owner() != null && (pod.movable() || pod.ownedBy(Owner.STATEFUL_SET)))
                .collect(Collectors.groupingBy(pod -> List.of(pod.namespace(), requireNonNull(pod.owner()))));
        var pods = new ArrayList<Pod>();
        for (StatefulSet set : cluster.statefulSets()) {
            List<Pod> existing = byOwner.getOrDefault(
                    List.of(set.template().namespace(), new Owner(Owner.STATEFUL_SET, set.name())), List.of());
            Set<String> names = existing.stream().map(Pod::name).collect(Collectors.toSet());
            PodSchedulingSpec spec = admitted(set.template(), existing);
            IntStream.range(0, set.replicas())
                    .mapToObj(index -> set.name() + "-" + ((long) set.firstOrdinal() + index))
                    .filter(name -> !names.contains(name))
                    .limit(admit(quotas, spec, set.replicas() - existing.size(), pods))
                    .forEach(name -> pods.add(placeholder(
                            name, spec, set.claimTemplates().stream().map(claim -> claim + "-" + name), cluster)));
        }
        for (ReplicaSet set : cluster.replicaSets()) {
            List<Pod> existing = byOwner.getOrDefault(
                    List.of(set.template().namespace(), new Owner(Owner.REPLICA_SET, set.name())), List.of());
            PodSchedulingSpec spec = admitted(set.template(), existing);
            IntStream.range(0, admit(quotas, spec, set.replicas() - existing.size(), pods))
                    .forEach(index -> pods.add(placeholder(set.name() + "-" + index, spec, Stream.empty(), cluster)));
        }
        return pods;
    }

    private static int admit(Quotas quotas, PodSchedulingSpec spec, int missing, List<Pod> planned) {
        int wanted = Math.min(missing, MAX_COUNT - planned.size());
        return wanted > 0 && spec.schedulingGates().isEmpty() ? quotas.admit(spec, wanted) : 0;
    }

    /** A sibling shows what admission adds to the template. */
    private static PodSchedulingSpec admitted(PodSchedulingSpec template, List<Pod> siblings) {
        return template.withRequests(
                siblings.stream().map(pod -> pod.spec().requests()).reduce(template.requests(), Resources::max));
    }

    /** A claim that has yet to be made ties the pod to no zone. */
    private static Pod placeholder(String name, PodSchedulingSpec spec, Stream<String> ownClaims, ClusterView cluster) {
        List<String> claims = Stream.concat(spec.volumeClaims().stream(), ownClaims)
                .filter(claim ->
                        cluster.storage().claim(spec.namespace(), claim).isPresent())
                .toList();
        return PodDemand.placeholder(
                        "waking:" + name,
                        spec.with()
                                .volumeClaims(claims)
                                .priority(Integer.MIN_VALUE)
                                .build())
                .build();
    }
}
