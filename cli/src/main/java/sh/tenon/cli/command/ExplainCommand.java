package sh.tenon.cli.command;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.AuditEntry;
import sh.tenon.cli.output.AuditFormats;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.cli.output.Terminal;
import sh.tenon.cli.output.TextTable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.explain.Cause;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.explain.Explanation;
import sh.tenon.core.explain.NodeExplainer;
import sh.tenon.core.explain.PodExplainer;
import sh.tenon.core.explain.RequestExplainer;
import sh.tenon.core.pass.SnapshotLoader;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.provisioning.UnboundPodDiagnosis;
import sh.tenon.core.scheduling.model.Unschedulable;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Booking;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.infra.dynamo.AuditQueryBuilder;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.TypedClient;

/** {@code tenon explain}: says why a pod or a ProvisioningRequest is pending, or why a node exists, stays or went. */
@Command(
        name = "explain",
        description =
                "Say why a pod or a ProvisioningRequest is pending, or why a node exists, is kept or went, and what to do about it.",
        footer = {
            "",
            "Examples:",
            "  tenon explain pod shop/web-5d9c7b7f6-x2x7k",
            "  tenon explain node ip-10-0-1-23.ec2.internal",
            "  tenon explain node i-0123456789abcdef0        also long after it has gone",
            "  tenon explain request research/train          a ProvisioningRequest"
        })
public final class ExplainCommand extends Subcommand {
    private static final Pattern NAME = Pattern.compile("[a-z0-9]([-a-z0-9._]*[a-z0-9])?");
    private static final int LATEST_OF_A_POD = 10;

    public enum Subject {
        POD,
        NODE,
        REQUEST
    }

    @Parameters(index = "0", paramLabel = "pod|node|request", description = "What to explain.")
    Subject subject = Subject.POD;

    @Parameters(
            index = "1",
            paramLabel = "NAME",
            description = "[NAMESPACE/]NAME of a pod or a request, or a node's name, its instance id or its claim.")
    String name = "";

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "The namespace of the pod or the request. Default: default.")
    String namespace = "default";

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    record Answer(String state, String summary, List<Cause> causes, List<PodRef> pods, List<AuditEntry> history) {}

    @Override
    public Integer call() {
        String[] parts = (subject == Subject.NODE || name.contains("/") ? name : namespace + "/" + name).split("/", -1);
        if (parts.length != (subject == Subject.NODE ? 1 : 2)
                || !Stream.of(parts).allMatch(NAME.asMatchPredicate())) {
            throw wrongUsage("'%s' is not the name of a %s".formatted(name, TextFormat.label(subject)));
        }
        try (ClusterSession session = options.open()) {
            ControllerHealth controller = session.controller();
            Explanation why = switch (subject) {
                case POD -> pod(session, controller, parts[0], parts[1]);
                case NODE -> node(session, controller);
                case REQUEST -> request(session, controller, String.join("/", parts));
            };
            if (output.json())
                terminal()
                        .json(new Answer(
                                why.state(),
                                why.summary(),
                                why.causes(),
                                why.pods(),
                                why.history().stream().map(AuditEntry::of).toList()));
            else print(why);
        }
        return DONE;
    }

    private static List<AuditRecord> latestOfPod(ClusterSession session, String key) {
        var history = new ArrayList<>(session.auditTrail()
                .find(AuditQueryBuilder.builder().pod(key).newestFirst(true).build())
                .limit(LATEST_OF_A_POD)
                .toList());
        Collections.reverse(history);
        return history;
    }

    private static Explanation request(ClusterSession session, ControllerHealth controller, String key) {
        return RequestExplainer.of(key, controller, latestOfPod(session, Booking.auditName(key)))
                .orElseThrow(() -> new CommandFailure(
                        "Tenon has no record of ProvisioningRequest %s in cluster %s; if it exists, check that its provisioningClassName is one that Tenon serves, read its events with `kubectl describe`, and run `tenon doctor`"
                                .formatted(key, session.name())));
    }

    private Explanation pod(ClusterSession session, ControllerHealth controller, String podNamespace, String podName) {
        String key = podNamespace + "/" + podName;
        var why = new PodExplainer(controller, key, latestOfPod(session, key));
        Optional<Pod> pod;
        try {
            pod = session.kubernetes()
                    .find(client -> client.pods().inNamespace(podNamespace).withName(podName))
                    .map(TypedClient::tree)
                    .map(new PodReader()::pod);
        } catch (PortFailure down) {
            terminal().warn("answering from the stack's table alone: " + down.getMessage());
            return why.fromStore();
        }
        return pod.map(found -> why.live(found, () -> afresh(session, controller, key)))
                .or(why::gone)
                .orElseThrow(() -> new CommandFailure(
                        "there is no pod %s in cluster %s, and no record of one".formatted(key, session.name())));
    }

    private Optional<Unschedulable> afresh(ClusterSession session, ControllerHealth controller, String key) {
        try {
            return UnboundPodDiagnosis.explain(key, SnapshotLoader.of(session.connection(), controller.now()));
        } catch (PortFailure e) {
            terminal().warn("the pod could not be planned afresh: " + e.getMessage());
            return Optional.empty();
        }
    }

    private Explanation node(ClusterSession session, ControllerHealth controller) {
        Optional<NodeClaim> living = NodeExplainer.claim(controller, name);
        if (living.isPresent())
            return NodeExplainer.living(
                    living.get(), controller, history(session, living.get().name()));
        // A name passes on with its address, so it is taken to mean the last node that had it.
        String claim = latest(
                        session,
                        name.startsWith("i-")
                                ? AuditQueryBuilder.builder().instance(name)
                                : AuditQueryBuilder.builder().node(name),
                        record -> record.claims().size() == 1)
                .map(record -> record.claims().get(0))
                .orElse(name);
        List<AuditRecord> history = history(session, claim);
        if (history.isEmpty())
            throw new CommandFailure(
                    "Tenon has no node %s in cluster %s, and no record of one".formatted(name, session.name()));
        var nodes = new HashMap<String, String>();
        return NodeExplainer.gone(
                claim,
                controller,
                history,
                destination -> nodes.computeIfAbsent(
                        destination,
                        unused -> latest(
                                        session,
                                        AuditQueryBuilder.builder().claim(destination),
                                        record -> record.kind() == AuditRecord.Kind.REGISTERED)
                                .map(record -> record.nodes().get(0))
                                .orElse(destination)));
    }

    private static Optional<AuditRecord> latest(
            ClusterSession session, AuditQueryBuilder query, Predicate<AuditRecord> wanted) {
        return session.auditTrail()
                .find(query.newestFirst(true).build())
                .filter(wanted)
                .findFirst();
    }

    private static List<AuditRecord> history(ClusterSession session, String claim) {
        return session.auditTrail()
                .find(AuditQueryBuilder.builder().claim(claim).build())
                .toList();
    }

    private void print(Explanation why) {
        PrintWriter out = terminal().out();
        out.println(Terminal.printable(why.summary()));
        print(terminal(), why.causes());
        if (!why.pods().isEmpty()) {
            out.println();
            var pods = new TextTable("POD", "WORKLOAD", "WENT TO");
            why.pods().forEach(pod -> pods.row(pod.pod(), pod.workload(), pod.destination()));
            pods.print(terminal());
        }
        if (!why.history().isEmpty()) {
            out.println();
            AuditFormats.table(terminal(), why.history().iterator());
        }
    }

    static void print(Terminal terminal, List<Cause> causes) {
        if (!causes.isEmpty()) terminal.out().println();
        for (Cause cause : causes) {
            terminal.out().println("- " + Terminal.printable(cause.cause()));
            if (!cause.fix().isEmpty())
                terminal.out()
                        .println("  " + terminal.styled(Terminal.Style.BOLD, "Fix:") + " "
                                + Terminal.printable(cause.fix()));
        }
    }
}
