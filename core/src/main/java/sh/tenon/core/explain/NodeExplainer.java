package sh.tenon.core.explain;

import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import sh.tenon.core.TextFormat;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.SleepState;
import sh.tenon.core.state.Termination;

/** Why a node exists and has not been consolidated, or why it went and where its pods landed. */
public final class NodeExplainer {
    private static final int WORKLOADS_NAMED = 5;

    private NodeExplainer() {}

    /** The claim that a node's name, an instance's id or a claim's name means now. */
    public static Optional<NodeClaim> claim(ControllerHealth controller, String name) {
        return controller.claims().stream()
                .filter(claim ->
                        name.equals(claim.nodeName()) || name.equals(claim.name()) || name.equals(claim.instanceId()))
                .max(Comparator.comparing(NodeClaim::createdAt));
    }

    /** @param history the claim's records, oldest first */
    public static Explanation living(NodeClaim claim, ControllerHealth controller, List<AuditRecord> history) {
        var causes = new ArrayList<>(origin(claim.name(), history));
        Termination termination = claim.termination();
        if (termination != null) {
            String by = termination.deadline() == null
                    ? ""
                    : " It is terminated by %s at the latest."
                            .formatted(termination.deadline().truncatedTo(ChronoUnit.SECONDS));
            causes.add(new Cause(termination.cause().label(), "It is going: " + termination.reason() + "." + by, ""));
        }
        causes.addAll(LaunchBlockers.of(claim, controller));
        causes.addAll(controller.faults());
        if (termination == null && claim.phase() == NodeClaim.Phase.INITIALIZED) causes.addAll(kept(claim, controller));
        return new Explanation(
                ControllerHealth.phase(claim),
                "Node %s (%s) is %s old and %s."
                        .formatted(
                                claim.hostName(),
                                ControllerHealth.describe(claim),
                                controller.age(claim.createdAt()),
                                ControllerHealth.phase(claim)),
                causes,
                termination == null ? List.of() : termination.displaced(),
                history);
    }

    /**
     * @param history the records of a claim that no longer exists, oldest first; at least one
     * @param nodeOf the node that a claim became, for pods that went to one before it had joined
     */
    public static Explanation gone(
            String claim, ControllerHealth controller, List<AuditRecord> history, UnaryOperator<String> nodeOf) {
        var causes = new ArrayList<>(origin(claim, history));
        AuditRecord end = history.stream()
                .filter(record -> record.kind() == AuditRecord.Kind.TERMINATED)
                .findFirst()
                .orElse(history.get(history.size() - 1));
        causes.add(new Cause(end.trigger(), LaunchBlockers.sentence(end.summary()), ""));
        List<PodRef> landed = history.stream()
                .filter(record -> record.kind() == AuditRecord.Kind.TERMINATED)
                .flatMap(record -> record.pods().stream())
                .map(ref -> new PodRef(
                        ref.pod(), ref.workload(), ref.destination() == null ? null : nodeOf.apply(ref.destination())))
                .toList();
        String name = end.kind() == AuditRecord.Kind.TERMINATED && !end.nodes().isEmpty()
                ? end.nodes().get(0)
                : claim;
        return new Explanation(
                "gone", "Node %s went %s ago.".formatted(name, controller.age(end.at())), causes, landed, history);
    }

    private static List<Cause> origin(String claim, List<AuditRecord> history) {
        return history.stream()
                .filter(record -> record.kind() == AuditRecord.Kind.LAUNCH || record.kind() == AuditRecord.Kind.ADOPTED)
                .limit(1)
                .map(record -> record.kind() == AuditRecord.Kind.ADOPTED
                        ? new Cause("adopted", "It was already running when Tenon took it over.", "")
                        : new Cause(
                                "launched",
                                "It was launched for %s (%s).%s"
                                        .formatted(purpose(claim, record), record.trigger(), alternatives(record)),
                                ""))
                .toList();
    }

    private static String purpose(String claim, AuditRecord launch) {
        Map<String, Long> workloads = launch.pods().stream()
                .filter(ref -> claim.equals(ref.destination()))
                .collect(Collectors.groupingBy(PodRef::workload, TreeMap::new, Collectors.counting()));
        if (workloads.isEmpty()) return "no pod in particular";
        return workloads.entrySet().stream()
                        .limit(WORKLOADS_NAMED)
                        .map(workload -> TextFormat.count(workload.getValue(), "pod") + " of " + workload.getKey())
                        .collect(Collectors.joining(", "))
                + (workloads.size() > WORKLOADS_NAMED
                        ? " and " + TextFormat.count(workloads.size() - WORKLOADS_NAMED, "more workload")
                        : "");
    }

    private static String alternatives(AuditRecord launch) {
        AuditRecord.Option choice = launch.choice();
        if (choice == null || launch.alternatives().isEmpty()) return "";
        AuditRecord.Option next = launch.alternatives().get(0);
        return " The first choice was %s; %s %s.".formatted(choice.instanceType(), next.instanceType(), next.note());
    }

    private static List<Cause> kept(NodeClaim claim, ControllerHealth controller) {
        SleepState sleep = controller.state().sleep();
        if (sleep.asleep(claim.pool())) {
            String reason = sleep.kept().get(claim.name());
            return List.of(
                    LaunchBlockers.asleep(sleep.describe(claim.pool())),
                    reason == null
                            ? new Cause("going-to-sleep", "It goes when its pods have stopped, in their turn.", "")
                            : new Cause(
                                    "kept-awake",
                                    "It stays, as " + reason + ".",
                                    "`tenon sleep --force` stops protected pods too, but no webhook that is needed to wake."));
        }
        if (!controller.suspensions().isEmpty()) return controller.suspensions();
        if (!controller.state().settings().serves(controller.registration().mode(), claim.pool())) {
            return List.of(new Cause(
                    "observing",
                    "Tenon only observes pool " + claim.pool() + ".",
                    "Run `tenon adopt " + claim.pool() + "`."));
        }
        List<Cause> reasons = controller.state().status().kept().entrySet().stream()
                .filter(entry -> entry.getValue().contains(claim.name()))
                .map(Map.Entry::getKey)
                .sorted()
                .map(reason -> new Cause(
                        "kept",
                        "It has not been consolidated: " + reason + ".",
                        controller.state().status().remedies().getOrDefault(reason, "")))
                .toList();
        return reasons.isEmpty()
                ? List.of(new Cause("kept", "No pass has weighed it for consolidation yet.", ""))
                : reasons;
    }
}
