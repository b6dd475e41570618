package sh.tenon.core.pool;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.PodSchedulingSpec;

/**
 * A {@code ProvisioningRequest}: room for all of a job's pods, or for none. Kueue makes one for each job, and lets the job
 * start once it is provisioned.
 *
 * @param podSets empty if it has ended or has a fault
 * @param buys false for {@link #CHECK_CAPACITY}, which only books room that there is
 * @param oneZone whether its pods have asked Kueue for one zone, which their scheduling specs do not show
 * @param retries whether a lack of capacity is waited out, until {@code validUntil}
 * @param fault why it cannot be planned as it is
 * @param ignored what it has that has no effect
 * @param conditions as they are in the cluster
 */
@Buildable
public record ProvisioningRequest(
        String namespace,
        String name,
        String uid,
        long generation,
        Instant createdAt,
        List<PodSet> podSets,
        boolean buys,
        boolean oneZone,
        boolean retries,
        Instant validUntil,
        @Nullable Fault fault,
        List<String> ignored,
        List<Condition> conditions)
        implements ProvisioningRequestBuilder.With {
    public static final String KIND = "ProvisioningRequest";
    public static final String ATOMIC_SCALE_UP = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";
    public static final String CHECK_CAPACITY = "check-capacity.autoscaling.x-k8s.io";

    public static final String ACCEPTED = "Accepted";
    public static final String PROVISIONED = "Provisioned";
    public static final String BOOKING_EXPIRED = "BookingExpired";
    public static final String FAILED = "Failed";

    /** How long a request is tried unless it says otherwise, as in Cluster Autoscaler. */
    public static final Duration VALID_FOR = Duration.ofDays(7);

    public record PodSet(PodSchedulingSpec pod, int count) {}

    public record Fault(Kind kind, String message) {
        public enum Kind {
            /** It is for another autoscaler, whose status Tenon must not write. */
            FOREIGN,
            INVALID,
            /** The template may yet be made. */
            NO_TEMPLATE
        }
    }

    /** {@code namespace/name}. */
    public String key() {
        return namespace + "/" + name;
    }

    public int pods() {
        return podSets.stream().mapToInt(PodSet::count).sum();
    }

    public boolean has(Fault.Kind kind) {
        return fault != null && fault.kind() == kind;
    }

    /** The condition of this type, if it is true. */
    public Optional<Condition> holds(String type) {
        return conditions.stream()
                .filter(condition -> condition.type().equals(type) && condition.isTrue())
                .findFirst();
    }

    /** Whether its status says that nothing more will be done for it. */
    public boolean ended() {
        return holds(FAILED).or(() -> holds(BOOKING_EXPIRED)).isPresent();
    }
}
