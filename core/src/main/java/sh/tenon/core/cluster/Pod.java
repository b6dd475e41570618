package sh.tenon.core.cluster;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.GoDuration;
import sh.tenon.core.Keys;

/**
 * A pod.
 *
 * @param annotations only the keys in {@link #ANNOTATIONS}
 * @param unschedulable whether its scheduler has tried and found no node
 * @param schedulerMessage why it found none, in its own words
 * @param finished phase Succeeded or Failed
 * @param resized whether its requests may have been changed in place, so that its successor would ask for others
 * @param scheduledAt when it was bound
 * @param deletedAt its deletion timestamp, which is the end of its grace period
 */
@Buildable
public record Pod(
        String name,
        String uid,
        PodSchedulingSpec spec,
        @Nullable Owner owner,
        Map<String, String> annotations,
        @Nullable String nodeName,
        @Nullable String nominatedNodeName,
        boolean unschedulable,
        @Nullable String schedulerMessage,
        boolean running,
        boolean ready,
        boolean finished,
        boolean resized,
        Duration gracePeriod,
        Instant createdAt,
        @Nullable Instant scheduledAt,
        @Nullable Instant startedAt,
        @Nullable Instant deletedAt)
        implements PodBuilder.With {
    public static final Set<String> ANNOTATIONS = Set.of(
            Keys.DO_NOT_DISRUPT,
            Keys.SAFE_TO_EVICT,
            Keys.POD_DELETION_COST,
            Keys.OWN_DELETION_COST,
            Keys.SURGE,
            Keys.CONSUME_REQUEST,
            Keys.CONSUME_REQUEST_DEPRECATED);

    /** The priority of {@code system-cluster-critical}; no user's class reaches it. */
    private static final int CRITICAL_PRIORITY = 2_000_000_000;

    public static PodBuilder builder(String name, PodSchedulingSpec spec) {
        return PodBuilder.builder()
                .name(name)
                .uid(spec.namespace() + "/" + name)
                .spec(spec)
                .gracePeriod(Duration.ofSeconds(30))
                .createdAt(Instant.EPOCH);
    }

    public String namespace() {
        return spec.namespace();
    }

    /** {@code namespace/name}. */
    public String key() {
        return spec.namespace() + "/" + name;
    }

    public boolean ownedBy(String kind) {
        return owner != null && owner.kind().equals(kind);
    }

    /** DaemonSet and static pods come and go with their node: no node is bought or kept for them. */
    public boolean belongsToNode() {
        return ownedBy(Owner.DAEMON_SET) || ownedBy(Owner.NODE);
    }

    /** Whether the pod would need room elsewhere if its node went. */
    public boolean movable() {
        return !belongsToNode() && !finished && deletedAt == null;
    }

    public boolean critical() {
        return spec.priority() >= CRITICAL_PRIORITY;
    }

    /** {@code namespace/name} of what operators call the pod's workload: a Deployment or Rollout, not its ReplicaSet. */
    public String workload() {
        if (owner == null) return key();
        String suffix = "-"
                + spec.labels()
                        .getOrDefault(
                                "rollouts-pod-template-hash", spec.labels().get("pod-template-hash"));
        boolean ofDeployment = ownedBy(Owner.REPLICA_SET) && owner.name().endsWith(suffix);
        return namespace() + "/"
                + (ofDeployment ? owner.name().substring(0, owner.name().length() - suffix.length()) : owner.name());
    }

    /** The {@code namespace/name} of the ProvisioningRequest that it says it consumes. */
    public @Nullable String provisioningRequest() {
        String request =
                annotations.getOrDefault(Keys.CONSUME_REQUEST, annotations.get(Keys.CONSUME_REQUEST_DEPRECATED));
        return request == null ? null : namespace() + "/" + request;
    }

    /** Whether its {@code pod-deletion-cost} is the one that Tenon wrote. */
    public boolean rankedByTenon() {
        String own = annotations.get(Keys.OWN_DELETION_COST);
        return own != null && own.equals(annotations.get(Keys.POD_DELETION_COST));
    }

    /** Its {@code pod-deletion-cost}, unless that is Tenon's. */
    public @Nullable String usersDeletionCost() {
        return rankedByTenon() ? null : annotations.get(Keys.POD_DELETION_COST);
    }

    /** Whether {@code karpenter.sh/do-not-disrupt} holds now: {@code true}, or a duration from the pod's start. */
    public boolean doNotDisrupt(Instant now) {
        String value = annotations.get(Keys.DO_NOT_DISRUPT);
        if (value == null) return false;
        return value.equals("true")
                || GoDuration.parse(value)
                        .filter(hold -> !hold.isZero() && (startedAt == null || now.isBefore(startedAt.plus(hold))))
                        .isPresent();
    }
}
