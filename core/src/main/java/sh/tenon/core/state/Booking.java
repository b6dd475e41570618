package sh.tenon.core.state;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.pool.ProvisioningRequest;

/**
 * How far a {@code ProvisioningRequest} has come, and the room that is kept for it. The request's status is written from
 * this, and the booking is dropped once that status says that the request has ended.
 *
 * <p>An <em>attempt</em> gathers room for every pod, or gives back what it has bought. A request for one zone has an
 * attempt for each zone before it waits.
 *
 * @param request {@code namespace/name}
 * @param reason for the condition that shows its phase, like {@code message}
 * @param startedAt of the attempt. The claims that were bought for the request since then are the attempt's.
 * @param zone the one that the attempt keeps to; empty for any
 * @param room all that the attempt has found, with what it has lost again
 * @param triedZones those whose attempts have failed since the request last waited
 * @param givenBack the nodes that attempts have given back, in all
 * @param failures how many times it has had to wait after an attempt
 */
@Buildable
public record Booking(
        String request,
        String uid,
        Phase phase,
        String reason,
        String message,
        Instant startedAt,
        String zone,
        List<Room> room,
        List<String> triedZones,
        int givenBack,
        int failures,
        Instant retryAt,
        @Nullable Instant provisionedAt)
        implements StoredItem, BookingBuilder.With {
    /** How long room is kept for a job that does not come, as in Cluster Autoscaler. */
    public static final Duration TERM = Duration.ofMinutes(10);

    /** The kind of the owner of a request's placeholder pods. No real pod's owner has such a kind. */
    public static final String OWNER_KIND = "stand-in:" + ProvisioningRequest.KIND;

    public enum Phase {
        /** It holds nothing. */
        WAITING,
        /** An attempt is under way. */
        PROVISIONING,
        PROVISIONED,
        /** Its pods have come, or its term is over. */
        EXPIRED,
        FAILED
    }

    /**
     * Room for pods of one pod set on one node.
     *
     * @param host a claim's name, or the name of a node that is not Tenon's
     * @param podSet its index in the request
     */
    public record Room(String host, int podSet, int pods) {}

    public static String keyOf(String request) {
        return "booking#" + request;
    }

    /** Stands for the request's pods in its audit records, so that they are found by it. No real pod has such a name. */
    public static String auditName(String request) {
        return request.replace("/", "/request:");
    }

    public static Booking fresh(String request, String uid) {
        return new Booking(
                request,
                uid,
                Phase.WAITING,
                "",
                "",
                Instant.EPOCH,
                "",
                List.of(),
                List.of(),
                0,
                0,
                Instant.EPOCH,
                null);
    }

    @Override
    public String key() {
        return keyOf(request);
    }

    public boolean holdsRoom() {
        return phase == Phase.PROVISIONING || phase == Phase.PROVISIONED;
    }

    /** Whether the claim was bought in the attempt that is under way. */
    public boolean bought(NodeClaim claim) {
        return holdsRoom() && !claim.createdAt().isBefore(startedAt) && request.equals(requestOf(claim));
    }

    /** The {@code namespace/name} of the request that the claim was bought for, if it was for one. */
    public static @Nullable String requestOf(NodeClaim claim) {
        if (claim.boughtFor().isEmpty()) return null;
        String[] owner = claim.boughtFor().get(0).split("[/@]", -1);
        return owner.length >= 3 && owner[1].equals(OWNER_KIND) ? owner[0] + "/" + owner[2] : null;
    }

    public Booking in(Phase next, String why, String words) {
        return with().phase(next).reason(why).message(words).build();
    }

    /** One sentence for operators. */
    public String summary() {
        String state = switch (phase) {
            case WAITING -> "is waiting";
            case PROVISIONING -> "is being provisioned";
            case PROVISIONED -> "is provisioned";
            case EXPIRED -> "is no longer booked";
            case FAILED -> "has failed";
        };
        return "ProvisioningRequest %s %s: %s".formatted(request, state, message);
    }
}
