package sh.tenon.infra.connect;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.Paths;
import tools.jackson.databind.JsonNode;

/** Looks for a Karpenter that is running, or about to. */
public final class Karpenter {
    private static final String LABEL = "app.kubernetes.io/name=karpenter";
    /** Karpenter renews its lease every few seconds; the rest is room for clocks that differ. */
    private static final Duration LEASE_IS_FRESH = Duration.ofMinutes(1);

    private Karpenter() {}

    /** The evidence, in words; empty if there is none. */
    public static Optional<String> running(KubeApi api, Instant now) {
        return first(
                        api.list(KubeApi.with("/apis/apps/v1/deployments", "labelSelector", LABEL)),
                        "Deployment %s has replicas",
                        deployment -> deployment.at("/spec/replicas").asInt(1) > 0)
                .or(() -> first(
                        api.list(KubeApi.with(Paths.PODS, "labelSelector", LABEL)),
                        "pod %s is running",
                        pod -> pod.at("/status/phase").asString("").equals("Running")))
                .or(() -> first(
                        api.list(KubeApi.with(
                                "/apis/coordination.k8s.io/v1/leases",
                                "fieldSelector",
                                "metadata.name=karpenter-leader-election")),
                        "lease %s was renewed within the last minute",
                        lease -> held(lease.path("spec"), now)));
    }

    /** @param consequence why that stands in the way */
    public static void requireStopped(Target target, String consequence) {
        running(target.api(), target.clock().instant()).ifPresent(evidence -> {
            throw new Declined("Karpenter is running (%s), %s. Scale it to zero first: its nodes keep running"
                    .formatted(evidence, consequence));
        });
    }

    private static boolean held(JsonNode lease, Instant now) {
        String renewed = lease.path("renewTime").asString("");
        return !lease.path("holderIdentity").asString("").isEmpty()
                && !renewed.isEmpty()
                && Instant.parse(renewed).plus(LEASE_IS_FRESH).isAfter(now);
    }

    private static Optional<String> first(List<JsonNode> objects, String evidence, Predicate<JsonNode> alive) {
        return objects.stream()
                .filter(alive)
                .findFirst()
                .map(object ->
                        evidence.formatted(object.at("/metadata/namespace").asString() + "/" + Installed.name(object)));
    }
}
