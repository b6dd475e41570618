package sh.tenon.lab.local.kubernetes;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.GoDuration;

/** A pod on a fake node, and the calls by which its kubelet starts it, ends it and removes it. */
public record BoundPod(Pod pod) {
    private static final String RUN_TIME = "lab.tenon.sh/run-time";
    private static final Pattern SLEEP = Pattern.compile("\\bsleep (\\d{1,9})\\b");
    private static final String DEFAULT_JOB_TIME = "30s";
    private static final List<String> CONDITIONS =
            List.of("PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready");

    String namespace() {
        return pod.getMetadata().getNamespace();
    }

    String name() {
        return pod.getMetadata().getName();
    }

    public String uid() {
        return pod.getMetadata().getUid();
    }

    String version() {
        return pod.getMetadata().getResourceVersion();
    }

    public boolean pending() {
        return "Pending".equals(pod.getStatus().getPhase());
    }

    public boolean running() {
        return "Running".equals(pod.getStatus().getPhase());
    }

    boolean ready() {
        return holds("Ready");
    }

    boolean readinessGatesPass() {
        return pod.getSpec().getReadinessGates().stream().allMatch(gate -> holds(gate.getConditionType()));
    }

    boolean hostNetwork() {
        return Boolean.TRUE.equals(pod.getSpec().getHostNetwork());
    }

    /** Whether it is the network plugin, without which its node is not ready. */
    public boolean cni() {
        return owner("DaemonSet")
                .filter(owner -> owner.getName().matches("(aws-node|cilium).*"))
                .isPresent();
    }

    /** How long it has to stop; null unless it is being deleted. */
    public @Nullable Duration gracePeriod() {
        return pod.isMarkedForDeletion()
                ? Duration.ofSeconds(requireNonNullElse(pod.getMetadata().getDeletionGracePeriodSeconds(), 0L))
                : null;
    }

    /** The longest that a container's {@code preStop} hook sleeps, by the sleep action or the command of that name. */
    Duration preStopSleep() {
        return Duration.ofSeconds(pod.getSpec().getContainers().stream()
                .flatMap(container -> Stream.ofNullable(container.getLifecycle()))
                .flatMap(lifecycle -> Stream.ofNullable(lifecycle.getPreStop()))
                .flatMap(hook -> hook.getExec() == null
                        ? Stream.ofNullable(hook.getSleep()).map(sleep -> sleep.getSeconds())
                        : SLEEP.matcher(String.join(" ", hook.getExec().getCommand()))
                                .results()
                                .map(match -> Long.valueOf(match.group(1))))
                .max(Comparator.naturalOrder())
                .orElse(0L));
    }

    /** How long it runs before it ends, in Go's notation; empty if it runs for ever. */
    String runTime() {
        if (pod.getSpec().getRestartPolicy().equals("Always")) return "";
        return pod.getMetadata()
                .getAnnotations()
                .getOrDefault(RUN_TIME, owner("Job").isPresent() ? DEFAULT_JOB_TIME : "");
    }

    /** The names of its PersistentVolumeClaims. */
    List<String> claims() {
        var claims = new ArrayList<String>();
        for (var volume : pod.getSpec().getVolumes()) {
            if (volume.getEphemeral() != null) claims.add(name() + "-" + volume.getName());
            if (volume.getPersistentVolumeClaim() != null)
                claims.add(volume.getPersistentVolumeClaim().getClaimName());
        }
        return claims;
    }

    public void start(KubernetesClient client) {
        report(
                client,
                new PodStatusBuilder().withPhase("Running").withStartTime(now()),
                new ContainerStateBuilder().withNewRunning(now()).build());
    }

    /** Succeeds, or fails if its run time is no duration. */
    void end(KubernetesClient client) {
        boolean valid = GoDuration.parse(runTime()).isPresent();
        String message = valid ? null : "%s is '%s'; write it like 90s or 2h".formatted(RUN_TIME, runTime());
        report(
                client,
                new PodStatusBuilder().withPhase(valid ? "Succeeded" : "Failed").withMessage(message),
                new ContainerStateBuilder()
                        .withNewTerminated()
                        .withExitCode(valid ? 0 : 1)
                        .withReason(valid ? "Completed" : "Error")
                        .withFinishedAt(now())
                        .endTerminated()
                        .build());
    }

    /** Leaves a successor of the same name alone: a StatefulSet's pod may have been made again meanwhile. */
    public void remove(KubernetesClient client) {
        var named = client.pods().inNamespace(namespace()).withName(name());
        Pod current = named.get();
        if (current != null && current.getMetadata().getUid().equals(uid()))
            named.withGracePeriod(0).delete();
    }

    private void report(KubernetesClient client, PodStatusBuilder status, ContainerState state) {
        boolean running = state.getRunning() != null;
        for (String type : CONDITIONS) {
            boolean holds = type.equals("Initialized") || (running && (readinessGatesPass() || !type.equals("Ready")));
            status.addNewCondition()
                    .withType(type)
                    .withStatus(holds ? "True" : "False")
                    .withLastTransitionTime(now())
                    .endCondition();
        }
        for (var container : pod.getSpec().getContainers()) {
            status.addNewContainerStatus()
                    .withName(container.getName())
                    .withImage(container.getImage())
                    .withReady(running)
                    .withStarted(running)
                    .withState(state)
                    .endContainerStatus();
        }
        Pod patch = new PodBuilder()
                .withNewMetadata()
                .withNamespace(namespace())
                .withName(name())
                .withUid(uid())
                .endMetadata()
                .withStatus(status.build())
                .build();
        client.resource(patch).status().patch(PatchContext.of(PatchType.STRATEGIC_MERGE));
    }

    private Optional<OwnerReference> owner(String kind) {
        return pod.getMetadata().getOwnerReferences().stream()
                .filter(owner -> owner.getKind().equals(kind))
                .findFirst();
    }

    private boolean holds(String type) {
        return pod.getStatus().getConditions().stream()
                .anyMatch(condition -> condition.getType().equals(type)
                        && condition.getStatus().equals("True"));
    }

    private static String now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
