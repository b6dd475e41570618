package sh.tenon.core.provisioning.reservation;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.state.Booking;

/**
 * The pods of {@code ProvisioningRequest}s. A request's pod sets are planned as placeholder pods. The real pods, which name the
 * request in an annotation, are its <em>consumers</em>. No node is bought for a consumer by itself until its request's booking
 * has expired, since that would buy a part of what the request wants whole.
 */
public final class RequestPods {
    private record Consumers(Map<String, List<Pod>> byRequest) {
        static Consumers of(Snapshot snapshot) {
            var byRequest = new HashMap<String, List<Pod>>();
            for (Pod pod : snapshot.cluster().pods()) {
                String request = pod.provisioningRequest();
                if (request != null && pod.deletedAt() == null)
                    byRequest.computeIfAbsent(request, key -> new ArrayList<>()).add(pod);
            }
            return new Consumers(byRequest);
        }
    }

    private RequestPods() {}

    public static Optional<Booking> booking(ProvisioningRequest request, Snapshot snapshot) {
        return snapshot.state()
                .find(Booking.keyOf(request.key()), Booking.class)
                .filter(booking -> booking.uid().equals(request.uid()));
    }

    public static List<Pod> consumers(ProvisioningRequest request, Snapshot snapshot) {
        return snapshot.derived(Consumers.class, Consumers::of).byRequest().getOrDefault(request.key(), List.of());
    }

    /** Whether nodes are bought for the pod only through its request. */
    static boolean heldBack(Pod pod, Snapshot snapshot) {
        String key = pod.provisioningRequest();
        return key != null
                && snapshot.cluster()
                        .definitions()
                        .request(key)
                        .filter(request -> holdsBack(request, snapshot))
                        .isPresent();
    }

    public static boolean holdsBack(ProvisioningRequest request, Snapshot snapshot) {
        return !request.has(ProvisioningRequest.Fault.Kind.FOREIGN)
                && request.holds(ProvisioningRequest.BOOKING_EXPIRED).isEmpty()
                && booking(request, snapshot)
                        .filter(booking -> booking.phase() == Booking.Phase.EXPIRED)
                        .isEmpty();
    }

    /**
     * For each pod set, a placeholder for each pod that has yet to be bound. A consumer that waits shows what admission has
     * added to its template, so the placeholders of its set are at least as large.
     */
    public static List<List<Pod>> awaited(ProvisioningRequest request, Snapshot snapshot) {
        List<ProvisioningRequest.PodSet> sets = request.podSets();
        if (sets.isEmpty()) return List.of();
        int[] seen = new int[sets.size()];
        int[] bound = new int[sets.size()];
        var requests =
                new ArrayList<>(sets.stream().map(set -> set.pod().requests()).toList());
        for (Pod pod : consumers(request, snapshot)) {
            if (pod.finished() && pod.nodeName() == null) continue;
            int index = IntStream.range(0, sets.size())
                    .boxed()
                    .min(Comparator.comparing((Integer i) -> !pod.spec()
                                    .labels()
                                    .entrySet()
                                    .containsAll(sets.get(i).pod().labels().entrySet()))
                            .thenComparing(i -> !sets.get(i)
                                    .pod()
                                    .requests()
                                    .fitsIn(pod.spec().requests()))
                            .thenComparing(i -> seen[i] >= sets.get(i).count())
                            .thenComparing(
                                    i -> -sets.get(i).pod().requests().amounts().size())
                            .thenComparing(i -> -sets.get(i).pod().requests().millicores()))
                    .orElseThrow();
            seen[index]++;
            if (pod.nodeName() != null) bound[index]++;
            else requests.set(index, requests.get(index).max(pod.spec().requests()));
        }
        if (IntStream.of(bound).sum() >= request.pods()) return List.of();
        var owner = new Owner(Booking.OWNER_KIND, request.name());
        return IntStream.range(0, sets.size())
                .mapToObj(index -> {
                    PodSchedulingSpec spec = sets.get(index)
                            .pod()
                            .with()
                            .requests(requests.get(index))
                            .schedulingGates(List.of())
                            .schedulerName(PodSchedulingSpec.DEFAULT_SCHEDULER)
                            .build();
                    return IntStream.range(bound[index], sets.get(index).count())
                            .mapToObj(i -> PodDemand.placeholder(
                                            "request:" + request.name() + ":" + index + ":" + i, spec)
                                    .owner(owner)
                                    .build())
                            .toList();
                })
                .toList();
    }

    /** The index of the pod set of the placeholder with this key. */
    public static int podSetOf(String placeholderKey) {
        return Integer.parseInt(placeholderKey.split(":", -1)[2]);
    }
}
