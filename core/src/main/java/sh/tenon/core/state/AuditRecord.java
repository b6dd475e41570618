package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.TextFormat;

/**
 * One thing that Tenon decided or saw happen.
 *
 * @param id unique in the cluster
 * @param passId empty outside a pass
 * @param trigger what set it off, as a short label: {@code pending-pods}, {@code spot-interruption}, {@code empty}
 * @param summary one sentence for operators
 * @param hourlyCostChange USD an hour that the fleet's cost moved by. Only launched and terminated records move it.
 */
@Buildable
public record AuditRecord(
        String id,
        Instant at,
        Kind kind,
        String passId,
        String trigger,
        String summary,
        List<String> pools,
        List<String> claims,
        List<String> nodes,
        List<String> instances,
        List<PodRef> pods,
        @Nullable Option choice,
        List<Option> alternatives,
        double hourlyCostChange,
        Map<String, String> details)
        implements AuditRecordBuilder.With {

    public enum Kind {
        /** The decision to buy nodes. */
        LAUNCH,
        /** An instance exists for a claim. */
        LAUNCHED,
        LAUNCH_FAILED,
        REGISTERED,
        OPENED,
        INTERRUPTION,
        /** A step of a consolidation, drift, expiry or rebalance. */
        MOVE,
        /** The decision that a node goes. */
        TERMINATION,
        TERMINATED,
        /** A claim was made for an instance that was already running. */
        ADOPTED,
        /** A pool was held back, or a node is stuck. */
        WARNING,
        /** What Tenon would have done, in observe mode. */
        OBSERVED,
        /** A ProvisioningRequest has come a step further. */
        REQUEST,
        /** A step of going to sleep, or of waking. */
        SLEEP,
        /** An operator paused, resumed or changed the mode. */
        CONTROL;

        /** As operators read and type it: {@code launch-failed}. */
        public String label() {
            return TextFormat.label(this);
        }
    }

    /** Something to buy; for an alternative, the note says why it lost. */
    public record Option(String instanceType, String zone, String capacityType, double hourlyCost, String note) {}

    /** A record about these claims. Whoever commits it gives it its id, time and pass. */
    public static AuditRecordBuilder about(List<NodeClaim> claims, Kind kind, String trigger, String summary) {
        return AuditRecordBuilder.builder()
                .id("")
                .at(Instant.EPOCH)
                .passId("")
                .kind(kind)
                .trigger(trigger)
                .summary(summary)
                .pools(claims.stream().map(NodeClaim::pool).distinct().toList())
                .claims(claims.stream().map(NodeClaim::name).toList())
                .nodes(claims.stream()
                        .map(NodeClaim::nodeName)
                        .filter(Objects::nonNull)
                        .toList())
                .instances(claims.stream()
                        .map(NodeClaim::instanceId)
                        .filter(id -> !id.isEmpty())
                        .toList());
    }
}
