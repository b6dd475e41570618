package sh.tenon.core.provisioning.reservation;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.pool.NodePool;

/**
 * Placeholder pods for spare room: one for each pod that a pool's annotation, a {@code CapacityBuffer} or a {@linkplain LoadForecast rising load} keeps room
 * for. They have the lowest priority, so that real pods come first at a limit.
 */
public final class HeadroomPods {
    private static final String NAMESPACE = "tenon-headroom";

    private HeadroomPods() {}

    public static List<Pod> all(Snapshot snapshot) {
        Stream<List<Pod>> ofPools = snapshot.pools().stream()
                .filter(pool -> !pool.deleting() && snapshot.serves(pool.name()) && !snapshot.asleep(pool.name()))
                .map(pool -> inPool(
                        pool,
                        Stream.concat(declared(pool, snapshot.now()), LoadForecast.arriving(pool, snapshot).stream())));
        return Stream.concat(
                        Stream.concat(Stream.of(WakingPods.of(snapshot)), ofPools),
                        snapshot.cluster().definitions().buffers().stream().map(HeadroomPods::of))
                .flatMap(List::stream)
                .toList();
    }

    /** Those that the pool's annotation asks for. */
    public static List<Pod> of(NodePool pool, Instant now) {
        return inPool(pool, declared(pool, now));
    }

    /** A volume ties one real pod to a zone, and says nothing of where the next will run. */
    public static List<Pod> of(CapacityBuffer buffer) {
        if (buffer.pod() == null) return List.of();
        PodSchedulingSpec spec = buffer.pod()
                .with()
                .volumeClaims(List.of())
                .schedulingGates(List.of())
                .priority(Integer.MIN_VALUE)
                .build();
        return IntStream.range(0, buffer.replicas())
                .mapToObj(i -> PodDemand.placeholder("buffer:" + buffer.name() + ":" + i, spec)
                        .build())
                .toList();
    }

    /** Whether the user may have asked for spare room in this pool. */
    public static boolean askedFor(NodePool pool, Snapshot snapshot) {
        return !pool.headroom().isEmpty()
                || snapshot.cluster().definitions().buffers().stream().anyMatch(buffer -> buffer.replicas() > 0);
    }

    private static Stream<PodSchedulingSpec> declared(NodePool pool, Instant now) {
        return pool.headroom().stream()
                .filter(headroom -> headroom.schedule() == null
                        || (headroom.schedule().problem().isEmpty()
                                && headroom.schedule().openAt(now)))
                .flatMap(headroom ->
                        Collections.nCopies(
                                headroom.pods(),
                                PodSchedulingSpec.builder(NAMESPACE, headroom.each())
                                        .build())
                                .stream());
    }

    /** Each asks for the same room as its model, on the same kind of node in this pool. */
    private static List<Pod> inPool(NodePool pool, Stream<PodSchedulingSpec> models) {
        List<Toleration> tolerations = pool.template().taints().stream()
                .map(taint -> new Toleration(taint.key(), null, taint.effect()))
                .toList();
        var pods = new ArrayList<Pod>();
        for (PodSchedulingSpec model : models.toList()) {
            var selector = new TreeMap<>(model.nodeSelector());
            selector.put(Keys.NODE_POOL, pool.name());
            PodSchedulingSpec spec = PodSchedulingSpec.builder(NAMESPACE, model.requests())
                    .nodeSelector(selector)
                    .nodeAffinity(model.nodeAffinity())
                    .tolerations(tolerations)
                    .priority(Integer.MIN_VALUE)
                    .build();
            pods.add(
                    PodDemand.placeholder(pool.name() + "-" + pods.size(), spec).build());
        }
        return pods;
    }
}
