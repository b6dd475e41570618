package sh.tenon.cli.command;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.AuditFormats;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.infra.dynamo.AuditQuery;
import sh.tenon.infra.dynamo.AuditQueryBuilder;
import sh.tenon.lab.report.NodeFill;
import sh.tenon.lab.report.Report;
import sh.tenon.lab.report.Sample;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.Poller;

/** {@code tenon audit}: queries a cluster's audit trail, and prints the records once or as they come. */
@Command(
        name = "audit",
        description = "Show what Tenon decided and saw happen, oldest first. Filters combine.",
        sortOptions = false,
        footer = {
            "",
            "Examples:",
            "  tenon audit --since 2h --pool gpu",
            "  tenon audit --workload shop/web --kind launch,terminated",
            "  tenon audit --since 2026-03-01 --until 2026-03-31 -o csv > march.csv",
            "  tenon audit --follow"
        })
public final class AuditCommand extends Subcommand {
    private static final Duration POLL = Duration.ofSeconds(2);
    private static final Pattern NAMESPACE = Pattern.compile("[a-z0-9]([-a-z0-9]*[a-z0-9])?");

    @Option(
            names = "--since",
            paramLabel = "WHEN",
            description =
                    "A time ago (2h, 7d), a date or a time, in UTC. Default: 24h, or all for one node, instance or pod.")
    @Nullable
    String since;

    @Option(names = "--until", paramLabel = "WHEN", description = "The same. A date includes that day.")
    @Nullable
    String until;

    @Option(names = "--pool", paramLabel = "NAME", description = "Records about this pool.")
    @Nullable
    String pool;

    @Option(names = "--node", paramLabel = "NAME", description = "Records about this node, from its launch on.")
    @Nullable
    String node;

    @Option(names = "--instance", paramLabel = "ID", description = "Records about this instance, from its launch on.")
    @Nullable
    String instance;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "Records about pods of this namespace.")
    @Nullable
    String namespace;

    @Option(names = "--workload", paramLabel = "NAMESPACE/NAME", description = "Records about pods of this workload.")
    @Nullable
    String workload;

    @Option(names = "--pod", paramLabel = "NAMESPACE/NAME", description = "Records about this pod.")
    @Nullable
    String pod;

    @Option(
            names = "--kind",
            paramLabel = "KIND",
            split = ",",
            completionCandidates = Kinds.class,
            description = "Any of: ${COMPLETION-CANDIDATES}.")
    List<AuditRecord.Kind> kinds = new ArrayList<>();

    @Option(names = "--follow", description = "Keep printing new records. JSON is then a record a line.")
    boolean follow;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.table("csv", "html");

    static final class Kinds implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Stream.of(AuditRecord.Kind.values())
                    .map(AuditRecord.Kind::label)
                    .iterator();
        }
    }

    @Override
    public Integer call() {
        if (follow && (until != null || output.is("html")))
            throw wrongUsage("--follow has no end, so it goes with neither --until nor -o html");
        AuditQuery query = query(Instant.now());
        try (ClusterSession session = options.open()) {
            Iterator<AuditRecord> records = follow
                    ? endless(session.auditTrail().follow(query))
                    : session.auditTrail().find(query).iterator();
            // The trail outlives a connection, so only an empty answer is a reason to doubt the cluster's name.
            if (session.findRegistration().isEmpty() && (follow || !records.hasNext())) session.registration();
            switch (output.format()) {
                case "csv" -> AuditFormats.csv(terminal().out(), records);
                case "html" -> html(session, query, records);
                case "json" -> {
                    if (follow) AuditFormats.jsonLines(terminal().out(), records);
                    else AuditFormats.json(terminal().out(), records);
                }
                default -> {
                    if (follow || records.hasNext()) AuditFormats.table(terminal(), records);
                    else
                        terminal()
                                .note("No records match"
                                        + (since == null && query.since() != null
                                                ? " within 24 hours; try --since 7d."
                                                : "."));
                }
            }
        }
        return DONE;
    }

    private void html(ClusterSession session, AuditQuery query, Iterator<AuditRecord> records) {
        var all = new ArrayList<AuditRecord>();
        records.forEachRemaining(all::add);
        // Only a whole trail that runs up to now can be counted back from the present fleet.
        boolean whole =
                query.equals(AuditQueryBuilder.builder().since(query.since()).build());
        List<NodeClaim> claims = session.state().all(NodeClaim.class).stream()
                .filter(claim -> claim.machine() != null)
                .toList();
        terminal()
                .out()
                .print(Report.builder("Audit trail of " + session.name())
                        .records(all)
                        .samples(
                                whole
                                        ? Sample.fromTrail(
                                                all,
                                                claims.size(),
                                                claims.stream()
                                                        .mapToDouble(NodeClaim::hourlyCost)
                                                        .sum())
                                        : Sample.fromTrail(all))
                        .nodes(whole ? fills(session, claims) : List.of())
                        .build()
                        .html());
    }

    private List<NodeFill> fills(ClusterSession session, List<NodeClaim> claims) {
        try {
            Map<String, List<Pod>> byNode = session.cluster().pods().stream()
                    .collect(Collectors.groupingBy(bound -> requireNonNullElse(bound.nodeName(), "")));
            return claims.stream()
                    .map(claim -> NodeFill.of(claim, byNode.getOrDefault(claim.hostName(), List.of())))
                    .toList();
        } catch (PortFailure down) {
            terminal().warn("the page leaves out how full each node is: " + down.getMessage());
            return List.of();
        }
    }

    /** Ends when nobody reads the output any more. */
    private Iterator<AuditRecord> endless(Supplier<List<AuditRecord>> fresh) {
        var waiting = new ArrayDeque<>(fresh.get());
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                while (waiting.isEmpty() && !terminal().out().checkError()) {
                    Poller.sleep(POLL);
                    try {
                        waiting.addAll(fresh.get());
                    } catch (PortFailure e) {
                        if (e.kind() == PortFailure.Kind.DENIED || e.kind() == PortFailure.Kind.REFUSED) throw e;
                        terminal().warn(e.getMessage() + "; trying again");
                    }
                }
                return !waiting.isEmpty();
            }

            @Override
            public AuditRecord next() {
                return waiting.remove();
            }
        };
    }

    private AuditQuery query(Instant now) {
        if (namespace != null && !NAMESPACE.matcher(namespace).matches())
            throw wrongUsage("'%s' is not the name of a namespace".formatted(namespace));
        Instant to = until == null ? null : moment("--until", until, now, true);
        boolean oneThing = node != null || instance != null || pod != null;
        Instant from = since != null
                ? moment("--since", since, now, false)
                : oneThing ? null : requireNonNullElse(to, now).minus(Duration.ofDays(1));
        if (from != null && to != null && from.isAfter(to))
            throw wrongUsage("--since (%s) is after --until (%s)".formatted(from, to));
        return AuditQueryBuilder.builder()
                .since(from)
                .until(to)
                .pool(pool)
                .node(node)
                .instance(instance)
                .namespace(namespace)
                .workload(namespaced(workload))
                .pod(namespaced(pod))
                .kinds(Set.copyOf(kinds))
                .build();
    }

    private @Nullable String namespaced(@Nullable String name) {
        return name == null || name.contains("/") ? name : requireNonNullElse(namespace, "default") + "/" + name;
    }
}
