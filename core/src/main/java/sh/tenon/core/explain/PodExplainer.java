package sh.tenon.core.explain;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;

/** Why a pod is pending, or where it went. */
public final class PodExplainer {
    private final ControllerHealth controller;
    private final String key;
    private final List<AuditRecord> history;

    /**
     * @param key {@code namespace/name}
     * @param history the records that name the pod, oldest first
     */
    public PodExplainer(ControllerHealth controller, String key, List<AuditRecord> history) {
        this.controller = controller;
        this.key = key;
        this.history = history;
    }

    /** @param afresh what the scheduler says of the pod now; asked only if the last pass has nothing on it */
    public Explanation live(Pod pod, Supplier<Optional<Unschedulable>> afresh) {
        if (pod.nodeName() != null) {
            String going = controller.claims().stream()
                    .filter(claim -> claim.hostName().equals(pod.nodeName()))
                    .flatMap(claim -> Stream.ofNullable(claim.termination()))
                    .map(termination -> " That node is going: " + termination.reason() + ".")
                    .findFirst()
                    .orElse("");
            return answer("bound", "Pod %s is bound to node %s.%s".formatted(key, pod.nodeName(), going), List.of());
        }
        if (pod.belongsToNode())
            return answer(
                    "pending",
                    "Pod %s is pending. It belongs to a DaemonSet, and no node is bought for those.".formatted(key),
                    List.of());
        String group = pod.owner() == null
                ? ""
                : pod.namespace() + "/" + pod.owner().kind() + "/" + pod.owner().name();
        Predicate<NodeClaim.PodReservation> mine =
                reservation -> reservation.pod().equals(key)
                        || (!group.isEmpty() && reservation.group().equals(group));
        return named().or(() -> waiting(entry -> entry.workload().equals(pod.workload())
                        && entry.count() > entry.pods().size()))
                .or(() -> reserved(mine))
                .or(() -> afresh.get().map(refusal -> refused(refusal.kind(), refusal.reason())))
                .orElseGet(() -> pending(
                        pod.unschedulable()
                                ? "Pod %s is pending. The last pass did not refuse it: a node has room for it, or the next pass will buy one.%s"
                                        .formatted(
                                                key,
                                                pod.schedulerMessage() == null
                                                        ? ""
                                                        : " kube-scheduler last said: " + pod.schedulerMessage())
                                : "Pod %s is pending, and its scheduler has not yet found it unschedulable, which is what Tenon waits for."
                                        .formatted(key),
                        List.of()));
    }

    /** For a pod that the API server does not have. Empty if Tenon has never heard of it. */
    public Optional<Explanation> gone() {
        if (history.isEmpty()) return Optional.empty();
        return Optional.of(answer("gone", "Pod %s no longer exists.%s".formatted(key, lastMove()), List.of()));
    }

    /** When the API server cannot be asked. A pod's name then has to stand for its workload. */
    public Explanation fromStore() {
        return named().or(() ->
                        waiting(entry -> entry.count() > entry.pods().size() && key.startsWith(entry.workload() + "-")))
                .orElseGet(() -> answer(
                        "unknown",
                        "The last pass did not have pod %s among those waiting.%s".formatted(key, lastMove()),
                        general()));
    }

    private Optional<Explanation> named() {
        return reserved(reservation -> reservation.pod().equals(key))
                .or(() -> waiting(entry -> entry.pods().contains(key)));
    }

    private Optional<Explanation> reserved(Predicate<NodeClaim.PodReservation> mine) {
        return controller.claims().stream()
                // A node that is in service keeps nobody waiting.
                .filter(claim -> claim.phase() != NodeClaim.Phase.INITIALIZED
                        && claim.podReservations().stream().anyMatch(mine))
                .findFirst()
                .map(claim -> {
                    var causes = new ArrayList<>(LaunchBlockers.of(claim, controller));
                    LaunchBlockers.of(controller.state().health(claim.pool())).ifPresent(causes::add);
                    controller.state().status().waiting().stream()
                            .filter(entry -> entry.reason().contains(claim.hostName()))
                            .limit(1)
                            .forEach(entry -> causes.add(new Cause(
                                    "held-up",
                                    LaunchBlockers.sentence(entry.reason()),
                                    "Look at the node's DaemonSet pods, such as its device plugin.")));
                    return pending(
                            "Pod %s is waiting for %s (%s), which was bought %s ago and is %s."
                                    .formatted(
                                            key,
                                            claim.hostName(),
                                            ControllerHealth.describe(claim),
                                            controller.age(claim.createdAt()),
                                            ControllerHealth.phase(claim)),
                            causes);
                });
    }

    private Optional<Explanation> waiting(Predicate<PassStatus.Waiting> mine) {
        return controller.state().status().waiting().stream()
                .filter(mine)
                .findFirst()
                .map(entry -> refused(entry.kind(), entry.reason()));
    }

    private Explanation refused(Unschedulable.Kind kind, String reason) {
        return pending(
                "Pod %s is pending, and no node is coming for it.".formatted(key),
                LaunchBlockers.of(kind, reason, controller));
    }

    private Explanation pending(String summary, List<Cause> own) {
        return answer(
                "pending",
                summary,
                Stream.concat(general().stream(), own.stream()).distinct().toList());
    }

    private List<Cause> general() {
        return Stream.concat(controller.faults().stream(), controller.suspensions().stream())
                .toList();
    }

    private String lastMove() {
        return history.stream()
                .filter(record -> record.kind() == AuditRecord.Kind.TERMINATED)
                .reduce((earlier, later) -> later)
                .map(record -> " " + LaunchBlockers.sentence(record.summary())
                        + record.pods().stream()
                                .filter(ref -> ref.pod().equals(key) && ref.destination() != null)
                                .map(ref -> " Its successor went to " + ref.destination() + ".")
                                .findFirst()
                                .orElse(""))
                .orElse("");
    }

    private Explanation answer(String state, String summary, List<Cause> causes) {
        return new Explanation(state, summary, causes, List.of(), history);
    }
}
