package sh.tenon.core.explain;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import sh.tenon.core.GoDuration;
import sh.tenon.core.TextFormat;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PassStatus;

/**
 * A cluster's stored state at one moment, and what that says about Tenon itself: whether passes run and succeed, and
 * what an operator has switched off.
 */
public record ControllerHealth(ClusterRegistration registration, StoredState state, Instant now) {
    /** The tick brings a pass every minute, anywhere in that minute. */
    private static final Duration SILENT_AFTER = Duration.ofMinutes(3);

    public boolean observing() {
        return state.settings().observing(registration.mode());
    }

    public List<NodeClaim> claims() {
        return state.all(NodeClaim.class);
    }

    /** Empty while passes run and succeed. */
    public List<Cause> faults() {
        PassStatus last = state.status();
        String stoppedFix =
                "Run `tenon doctor`, and read the reconciler function's log. Check that the stack's tick rule and its event source mappings are enabled.";
        if (last.passId().isEmpty())
            return List.of(new Cause("reconciler-stopped", "No pass has run on this cluster yet.", stoppedFix));
        if (last.at().plus(SILENT_AFTER).isBefore(now)) {
            return List.of(new Cause(
                    "reconciler-stopped",
                    "The reconciler has not run for %s; it should every minute.".formatted(age(last.at())),
                    stoppedFix));
        }
        return last.problems().stream()
                .map(problem -> new Cause("pass-failing", "The last pass failed: " + problem, "Run `tenon doctor`."))
                .toList();
    }

    /** What an operator has switched off. */
    public List<Cause> suspensions() {
        ClusterSettings settings = state.settings();
        var causes = new ArrayList<Cause>();
        if (settings.paused())
            causes.add(new Cause(
                    "paused", "Tenon is paused: it launches nothing and moves nothing.", "Run `tenon resume`."));
        if (settings.drainBy() != null) {
            causes.add(new Cause(
                    "disconnecting",
                    "The cluster is being drained for a disconnect, by %s."
                            .formatted(settings.drainBy().truncatedTo(ChronoUnit.SECONDS)),
                    "Finish with `tenon disconnect`, or launch nodes again with `tenon resume`."));
        }
        if (state.sleep().whole())
            causes.add(LaunchBlockers.asleep(String.join("; ", state.sleep().describe())));
        return causes;
    }

    /** How long ago, in its two largest units. */
    public String age(Instant then) {
        Duration age = then.isAfter(now) ? Duration.ZERO : Duration.between(then, now);
        if (age.toDays() > 1) return age.toDays() + "d" + (age.toHoursPart() > 0 ? age.toHoursPart() + "h" : "");
        return GoDuration.format(age.toHours() > 0 ? age.truncatedTo(ChronoUnit.MINUTES) : age);
    }

    /** As operators read it: a phase, or {@code terminating}. */
    public static String phase(NodeClaim claim) {
        return claim.terminating() ? "terminating" : TextFormat.label(claim.phase());
    }

    static String describe(NodeClaim claim) {
        return "%s %s in %s, pool %s, %s"
                .formatted(
                        claim.capacityType(),
                        claim.instanceType(),
                        claim.zone(),
                        claim.pool(),
                        TextFormat.hourly(claim.hourlyCost()));
    }
}
