package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.Unschedulable;

/**
 * What the last pass saw and left to do. It lets {@code status} and {@code explain} answer without the API server.
 *
 * @param problems what failed in the last pass; empty if it went well
 * @param alarms states that need an operator, as of the last sweep and since
 * @param notices states that an operator should know of and that end by themselves, by their kind
 * @param wakeAt the wake-up that is already on its way
 * @param followUpAt the last hint's object is stored by then, so a pass must start at or after it
 * @param waiting pods without a node, one entry for each workload and reason, cut off after a fixed number
 * @param waitingPods how many there are in all
 * @param kept why nodes were not consolidated: the reason, and the claims it holds for
 * @param remedies what an operator can do about a reason in {@code kept}
 * @param taskTimes when each periodic task last ran
 * @param observation in observe mode, a digest of the last launch recorded, so that it is recorded once
 * @param comparison set in observe mode
 */
@Buildable
public record PassStatus(
        String passId,
        Instant at,
        @Nullable Instant succeededAt,
        @Nullable Instant failingSince,
        List<String> problems,
        List<String> alarms,
        Map<String, String> notices,
        @Nullable Instant wakeAt,
        @Nullable Instant followUpAt,
        List<PoolSummary> pools,
        List<Waiting> waiting,
        int waitingPods,
        List<Drifted> drifted,
        Map<String, List<String>> kept,
        Map<String, String> remedies,
        Map<String, Instant> taskTimes,
        LaunchRateLimit allowance,
        @Nullable String observation,
        @Nullable Comparison comparison)
        implements StoredItem, PassStatusBuilder.With {
    public static final PassStatus NEVER = PassStatusBuilder.builder()
            .passId("")
            .at(Instant.EPOCH)
            .allowance(LaunchRateLimit.FULL)
            .build();

    /** One pool; {@code fault} is why it is not ready, if it is not. */
    public record PoolSummary(
            String name, @Nullable String fault, Map<String, Long> limits, Resources used, double hourlyCost) {}

    /** Drifted nodes of one pool that stay for one reason. With none, they are being replaced or are next. */
    public record Drifted(String pool, int nodes, String heldBy) {}

    /** Pods of one workload that get no node for one reason; {@code pods} holds the first few keys. */
    public record Waiting(
            String workload, List<String> pods, int count, Unschedulable.Kind kind, String reason, Instant since) {}

    /** The nodes that run now, against the fleet that Tenon would buy for their pods. USD an hour. */
    public record Comparison(
            Instant at,
            int runningNodes,
            double runningHourlyCost,
            int plannedNodes,
            double plannedHourlyCost,
            int unplacedPods) {}

    @Override
    public String key() {
        return "status";
    }
}
