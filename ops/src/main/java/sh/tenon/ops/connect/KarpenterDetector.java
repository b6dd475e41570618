package sh.tenon.ops.connect;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Finds out whether Karpenter is running in a cluster, from its Deployment, its pods and its leader lease. Two
 * autoscalers would both buy nodes for the same pods.
 */
public final class KarpenterDetector {
    private static final String LABEL = "app.kubernetes.io/name=karpenter";
    /** Karpenter renews its lease every few seconds; the rest is room for clocks that differ. */
    private static final Duration LEASE_IS_FRESH = Duration.ofMinutes(1);

    private KarpenterDetector() {}

    /** The evidence, in words; empty if there is none. */
    public static Optional<String> running(TypedClient kubernetes, Instant now) {
        return kubernetes.call(client -> first(
                        deployments(kubernetes),
                        "Deployment %s has replicas",
                        deployment -> deployment.getSpec().getReplicas() > 0)
                .or(() -> first(
                        client.pods()
                                .inAnyNamespace()
                                .withLabelSelector(LABEL)
                                .list()
                                .getItems(),
                        "pod %s is running",
                        pod -> "Running".equals(pod.getStatus().getPhase())))
                .or(() -> first(
                        client.leases()
                                .inAnyNamespace()
                                .withField("metadata.name", "karpenter-leader-election")
                                .list()
                                .getItems(),
                        "lease %s was renewed within the last minute",
                        lease -> held(lease.getSpec(), now))));
    }

    public static List<Deployment> deployments(TypedClient kubernetes) {
        return kubernetes.call(client -> client.apps()
                .deployments()
                .inAnyNamespace()
                .withLabelSelector(LABEL)
                .list()
                .getItems());
    }

    /** @param consequence why that stands in the way */
    public static void requireStopped(ClusterSession session, String consequence) {
        running(session.kubernetes(), session.clock().instant()).ifPresent(evidence -> {
            throw new OperationRefusedException(
                    "Karpenter is running (%s), %s. Scale it to zero first: its nodes keep running"
                            .formatted(evidence, consequence));
        });
    }

    private static boolean held(LeaseSpec lease, Instant now) {
        return !requireNonNullElse(lease.getHolderIdentity(), "").isEmpty()
                && lease.getRenewTime() != null
                && lease.getRenewTime().toInstant().plus(LEASE_IS_FRESH).isAfter(now);
    }

    private static <T extends HasMetadata> Optional<String> first(
            List<T> objects, String evidence, Predicate<T> alive) {
        return objects.stream()
                .filter(alive)
                .findFirst()
                .map(HasMetadata::getMetadata)
                .map(object -> evidence.formatted(object.getNamespace() + "/" + object.getName()));
    }
}
