package sh.tenon.events;

import java.time.Instant;
import java.util.List;

/** The body of a queue message: Tenon's own, or an event that an EventBridge rule put there. */
public sealed interface Message {
    /**
     * A request for a pass.
     *
     * @param notBefore the pass may read the cluster from then on; requests with the same time are one
     * @param hinted whether the webhook asked, about an object that may not be stored yet
     */
    record Pass(String cluster, Instant notBefore, boolean hinted) implements Message {}

    /** A request for the next step in a claim's drain. */
    record Drain(String cluster, String claim) implements Message {}

    /** Word about instances, which may be anybody's. There are none in an event that calls for nothing. */
    record Notices(List<InstanceNotice> notices) implements Message {}

    /** The one-minute schedule. */
    record Tick() implements Message {}
}
