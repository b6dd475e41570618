package sh.tenon.core.explain;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.Termination;
import sh.tenon.core.state.UnavailableOfferings;

/**
 * Puts into words each thing that can keep a node from being launched or from joining, with what to do about it. {@code
 * tenon status} and {@code tenon explain} show these.
 */
public final class LaunchBlockers {
    /** A node takes about a minute to join. */
    private static final Duration SLOW_TO_JOIN = Duration.ofMinutes(4);

    private static final String JOIN_FIX =
            "Read the instance's boot log with `aws ec2 get-console-output --latest`. Check the class's AMI and user data, that its role"
                    + " has an access entry, and that its subnets and security groups reach the API server; `tenon doctor` checks some of this.";
    private static final String SUBNET_FIX =
            "Tag another subnet so that the class selects it, add a CIDR block to the VPC, or lower the CNI's warm address targets.";

    private LaunchBlockers() {}

    public static Cause of(UnavailableOfferings outage) {
        String cause = sentence(outage.message());
        return switch (outage.kind()) {
            case QUOTA ->
                outage.message().contains("ServiceLinkedRole")
                        ? new Cause(
                                "spot-role",
                                cause,
                                "Run `aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`.")
                        : new Cause(
                                "quota",
                                cause,
                                "Ask for a higher EC2 vCPU quota in Service Quotas, or let the pool use other families or capacity types.");
            case STOCK_OUT ->
                new Cause(
                        "stock-out",
                        cause,
                        "Let the pool use more instance types, zones or capacity types. Tenon tries again within three minutes.");
            case AT_RISK ->
                new Cause("at-risk", cause, "Let the pool use more instance types or zones, or wait three minutes.");
            case SUBNET_FULL -> new Cause("subnet-full", cause, SUBNET_FIX);
            case THROTTLED ->
                new Cause(
                        "throttled",
                        cause,
                        "Tenon goes on in a few seconds. If this lasts, find what else is calling EC2 in this account.");
        };
    }

    /** Empty for a pool whose last launch went well. */
    public static Optional<Cause> of(PoolHealth health) {
        if (health.lastError().isEmpty() || (health.failures() == 0 && health.wastedNodes() == 0))
            return Optional.empty();
        String cause = sentence("pool %s: %s".formatted(health.pool(), health.lastError()));
        if (health.failures() > 0)
            return Optional.of(new Cause(
                    "launch-failing",
                    cause,
                    "Run `tenon doctor`. Editing the pool or its class ends the back-off at once."));
        return Optional.of(
                health.lastError().contains(" join")
                        ? new Cause("never-joined", cause, JOIN_FIX)
                        : new Cause(
                                "node-did-not-help",
                                cause,
                                "Compare the pod's FailedScheduling event with the node, and check that the CNI and whatever removes the pool's startup taints can run there."));
    }

    /** What is holding up a claim that is in flight. */
    static List<Cause> of(NodeClaim claim, ControllerHealth controller) {
        if (claim.problem() != null)
            return List.of(new Cause("held-up", sentence(claim.problem()), release(claim.termination())));
        NodeClaim.InstanceDetails machine = claim.machine();
        if (claim.phase() == NodeClaim.Phase.LAUNCHED
                && !claim.terminating()
                && machine != null
                && machine.launchedAt().plus(SLOW_TO_JOIN).isBefore(controller.now())) {
            return List.of(new Cause(
                    "never-joined",
                    "Instance %s was launched %s ago and has not joined."
                            .formatted(machine.instanceId(), controller.age(machine.launchedAt())),
                    JOIN_FIX));
        }
        return List.of();
    }

    /** A claim is held up by a write to its Node, then by its pods, and last by EC2. */
    private static String release(@Nullable Termination termination) {
        if (termination == null)
            return "Run `tenon doctor`, which checks Tenon's RBAC and names the admission webhooks that can refuse the change.";
        return termination.drainedAt() == null
                ? "Lift the budget or annotation that holds the pod, or delete the pod."
                : "Switch off the instance's termination protection, or terminate it yourself.";
    }

    /** The scheduler's reason quotes the outages and errors that it met, which is how they are told from other pods'. */
    static List<Cause> of(Unschedulable.Kind kind, String reason, ControllerHealth controller) {
        var causes = new ArrayList<Cause>();
        controller.state().all(UnavailableOfferings.class).stream()
                .filter(outage -> reason.contains(outage.message()))
                .map(LaunchBlockers::of)
                .forEach(causes::add);
        controller.state().all(PoolHealth.class).stream()
                .filter(health -> reason.contains(health.lastError()))
                .flatMap(health -> of(health).stream())
                .forEach(causes::add);
        String cause = sentence(reason);
        if (reason.contains("free addresses")
                && causes.stream().noneMatch(known -> known.code().equals("subnet-full")))
            causes.add(new Cause("subnet-full", cause, SUBNET_FIX));
        if (kind == Unschedulable.Kind.UNAVAILABLE
                && !(causes.isEmpty() && controller.suspensions().isEmpty())) return causes;
        causes.add(
                0,
                switch (kind) {
                    case POOL_LIMIT ->
                        new Cause(
                                "pool-limit",
                                cause,
                                "Raise the pool's spec.limits, or free capacity in it. `tenon status` shows what is used.");
                    case ASLEEP -> asleep(reason);
                    case COST_CAP ->
                        new Cause("cost-cap", cause, "Raise the cap with `tenon connect --max-hourly-cost`.");
                    case CONSTRAINT ->
                        new Cause(
                                "constraint",
                                cause,
                                "Change the pod or a pool so that they agree. Try a change with `tenon plan --cluster -f FILE`.");
                    case UNAVAILABLE ->
                        new Cause("unavailable", cause, "Run `tenon doctor`, which checks each pool and class.");
                    case NOT_HANDLED ->
                        reason.contains("observe mode")
                                ? new Cause(
                                        "observing",
                                        cause,
                                        "Take over its pool with `tenon adopt`, or all pools with `tenon resume --active`.")
                                : reason.contains(" did not help")
                                        ? new Cause(
                                                "node-did-not-help",
                                                cause,
                                                "Remove what the scheduler objects to. Editing the workload, a pool or a class ends the wait.")
                                        : new Cause(
                                                "not-handled",
                                                cause,
                                                "Read the events of the pod and of its volume claims with `kubectl describe`.");
                });
        return causes;
    }

    static Cause asleep(String description) {
        return new Cause("asleep", sentence(description), "Run `tenon wake` to wake it now.");
    }

    static String sentence(String text) {
        return text.isEmpty()
                ? text
                : Character.toUpperCase(text.charAt(0)) + text.substring(1) + (text.endsWith(".") ? "" : ".");
    }
}
