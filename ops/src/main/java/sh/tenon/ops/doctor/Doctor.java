package sh.tenon.ops.doctor;

import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.TextFormat;
import sh.tenon.core.port.PortFailure;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.OperationRefusedException;

/** Runs the checks of {@code tenon doctor} in order. One that cannot be made says so, and does not stop the others. */
public final class Doctor {
    public enum Verdict {
        OK,
        WARN,
        /** The check could not be made. */
        UNKNOWN,
        FAIL
    }

    /**
     * One line of the report. A check that finds several things has several.
     *
     * @param status a verdict, in lower case
     */
    public record Result(String check, String status, String detail, String fix) {
        public Verdict verdict() {
            return Verdict.valueOf(status.toUpperCase(Locale.ROOT));
        }
    }

    private final ClusterSession session;
    private final Consumer<Result> report;

    public Doctor(ClusterSession session, Consumer<Result> report) {
        this.session = session;
        this.report = report;
    }

    /** @param nextVersion the Kubernetes version of an upgrade to check, if any */
    public void examine(@Nullable String nextVersion) {
        var account = new AccountChecks(session);
        check(
                "stack",
                "stack %s is %s"
                        .formatted(session.stack().name(), session.stack().status()),
                account::stack);
        check("registration", "cluster " + session.name() + " is connected", account::registration);
        check("passes", "the reconciler is running", account::passes);
        check("dead-letters", "both dead-letter queues are empty", account::deadLetters);
        check("concurrency", "the account's Lambda concurrency is enough", account::concurrency);
        check("catalog", "instance types and prices are fresh", account::catalog);
        if (!check("cluster", "the cluster exists, and its endpoint admits the functions", account::cluster)) return;
        check("access-entries", "both functions have theirs", account::accessEntries);

        var inside = new ClusterChecks(session);
        if (!check("api-server", "it answers", inside::apiServer)) return;
        check("rbac", "the functions may do all that this version needs", inside::rbac);
        check("webhook", "the API server reaches it, and its secret is accepted", new WebhookCheck(session)::run);
        check("blocking-webhooks", "none would block a start from zero nodes", inside::blockingWebhooks);
        check("karpenter", "it does not compete with Tenon", inside::karpenter);
        if (!check("crds", "they are up to date", inside::crds) && !inside.servesDefinitions()) return;

        var launch = new LaunchChecks(session);
        check("pools", "all are valid and have a class", launch::pools);
        check("classes", "every selector matches, and every role may join", launch::classes);
        check("spot-role", "it exists, or no pool needs it", launch::spotRole);
        check(
                "launch",
                "EC2 accepts a dry run with your credentials, and the reconciler may pass each role",
                launch::permission);
        if (nextVersion != null)
            check(
                    "upgrade",
                    "nothing stands in the way of Kubernetes " + nextVersion,
                    () -> launch.upgrade(nextVersion));
    }

    /** Whether nothing failed. */
    private boolean check(String name, String whenWell, Supplier<List<DoctorFinding>> look) {
        List<DoctorFinding> findings;
        try {
            findings = look.get();
        } catch (PortFailure | OperationRefusedException e) {
            findings = List.of(new DoctorFinding(
                    Verdict.UNKNOWN,
                    "could not be checked: " + e.getMessage(),
                    "Clear that error, or use credentials that allow the call, and run this again."));
        }
        if (findings.isEmpty()) findings = List.of(new DoctorFinding(Verdict.OK, whenWell, ""));
        findings.forEach(finding ->
                report.accept(new Result(name, TextFormat.label(finding.verdict()), finding.detail(), finding.fix())));
        return findings.stream().noneMatch(finding -> finding.verdict() == Verdict.FAIL);
    }
}
