package sh.tenon.core.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.Timers;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.ObjectStatus;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.provisioning.launch.NodePoolSupplies;
import sh.tenon.core.provisioning.reservation.HeadroomPods;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.SchedulingPlan;
import sh.tenon.core.scheduling.model.Unschedulable;

/** The status of each {@code CapacityBuffer}, with the conditions and reasons that Karpenter gives it. */
final class BufferStatuses {
    private static final String READY = "ReadyForProvisioning";
    private static final String PROVISIONING = "Provisioning";

    /** Only the reason for a lack of room depends on the search, so it is kept short. */
    private static final Duration SOLVE_TIME = Duration.ofMillis(200);

    private BufferStatuses() {}

    static List<ObjectStatus> of(Snapshot snapshot, Timers timers) {
        List<CapacityBuffer> buffers = snapshot.cluster().definitions().buffers();
        if (buffers.isEmpty() || snapshot.cluster().partial()) return List.of();
        SchedulingPlan plan = Scheduler.cheapest(
                ProvisioningPlanner.problem(snapshot, PodReservations.of(snapshot), NodePoolSupplies.of(snapshot)),
                timers.timer(SOLVE_TIME));
        Map<String, String> refusals = plan.unschedulable().stream()
                .collect(Collectors.toMap(entry -> entry.pod().key(), Unschedulable::reason));
        return buffers.stream()
                .map(buffer -> of(buffer, plan.placements().keySet(), refusals, snapshot.now()))
                .toList();
    }

    private static ObjectStatus of(
            CapacityBuffer buffer, Set<String> placed, Map<String, String> refusals, Instant now) {
        var fields = new TreeMap<String, Object>(
                Map.of("replicas", buffer.replicas(), "provisioningStrategy", CapacityBuffer.ACTIVE_CAPACITY));
        CapacityBuffer.PodTemplate template = buffer.podTemplate();
        if (template != null) {
            fields.put("podTemplateRef", Map.of("name", template.name()));
            fields.put("podTemplateGeneration", template.generation());
        }
        List<String> lacking = HeadroomPods.of(buffer).stream()
                .map(Pod::key)
                .filter(key -> !placed.contains(key))
                .toList();
        Condition provisioning;
        if (buffer.pod() == null)
            provisioning = Condition.fails(PROVISIONING, "NotReadyForProvisioning", buffer.message(), now);
        else if (buffer.replicas() == 0)
            provisioning = Condition.fails(PROVISIONING, "BufferEmpty", "it asks for no room", now);
        else if (lacking.isEmpty()) provisioning = new Condition(PROVISIONING, "True", "FitsExistingCapacity", "", now);
        else
            provisioning = Condition.fails(
                    PROVISIONING,
                    "RequiresNewCapacity",
                    "%d of its %s have no room%s"
                            .formatted(
                                    lacking.size(),
                                    TextFormat.count(buffer.replicas(), "pod"),
                                    lacking.stream()
                                            .flatMap(key -> Stream.ofNullable(refusals.get(key)))
                                            .findFirst()
                                            .map(why -> ": " + why)
                                            .orElse(" yet")),
                    now);
        return new ObjectStatus(
                KarpenterResources.BUFFER,
                buffer.namespace(),
                buffer.name(),
                buffer.generation(),
                List.of(
                        new Condition(
                                READY, buffer.pod() == null ? "False" : "True", buffer.reason(), buffer.message(), now),
                        provisioning),
                fields);
    }
}
