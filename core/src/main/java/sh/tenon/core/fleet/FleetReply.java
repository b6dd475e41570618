package sh.tenon.core.fleet;

import java.util.List;

/**
 * What became of a fleet request. Instances and errors can come together.
 *
 * @param outcome {@code REFUSED} and {@code UNKNOWN} carry one error, which says why
 */
public record FleetReply(Outcome outcome, List<Launched> instances, List<Failure> errors) {
    public enum Outcome {
        /** EC2 answered 200: the reply is the whole result of this token. */
        ANSWERED,
        /** EC2 turned this call away with a 4xx or a throttle. That says nothing of an earlier call with the token. */
        REFUSED,
        /** A timeout or a server error: instances may have been launched. */
        UNKNOWN
    }

    public record Launched(String instanceId, String instanceType, String subnetId) {}

    /** An EC2 error. The type and subnet are empty unless it is about one override. */
    public record Failure(String code, String message, String instanceType, String subnetId) {}
}
