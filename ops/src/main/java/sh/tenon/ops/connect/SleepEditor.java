package sh.tenon.ops.connect;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.SnapshotLoader;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.sleep.SleepController;
import sh.tenon.core.sleep.SleepPreview;

/** Stores what an operator says about a cluster's sleep, and waits for a pass to act on it. */
public final class SleepEditor {
    /** A lost message is made up for by the tick. */
    private static final Duration PASS_WITHIN = Duration.ofSeconds(90);

    private final ClusterSession session;

    public SleepEditor(ClusterSession session) {
        this.session = session;
    }

    /** Refused where Tenon would not carry a sleep out. */
    public SleepPreview preview(boolean force) {
        Snapshot snapshot =
                SnapshotLoader.of(session.connection(), session.clock().instant());
        if (!snapshot.running())
            throw new OperationRefusedException(
                    "Tenon is paused or being disconnected here, and would stop nothing; run `tenon resume` first");
        if (snapshot.observing() && snapshot.state().settings().adoptedPools().isEmpty())
            throw new OperationRefusedException(
                    "Tenon only observes cluster %s, so it has no node there to remove".formatted(session.name()));
        List<AdmissionWebhook> webhooks = session.cluster()
                .admissionWebhooks()
                .orElseThrow(
                        () -> new OperationRefusedException(
                                "you may not list the cluster's admission webhooks, on which it depends what has to stay awake"));
        return SleepPreview.of(snapshot, force, webhooks, session.cluster().namespaceLabels());
    }

    public void sleep(Duration deadline, boolean force) {
        SleepSettings before = session.state().settings().sleepOrNone();
        store(
                "sleep",
                force ? "Put to sleep, protected pods included" : "Put to sleep",
                sleep -> sleep.sleeping(session.clock().instant(), deadline, force));
        StoredState state = session.state();
        if (state.sleep().pools().isEmpty() && state.status().alarms().contains(SleepController.NOT_ALLOWED)) {
            // Left in place, the order would take effect whenever somebody next ran connect.
            store("sleep", "Withdrew the order to sleep", sleep -> sleep.withRequest(before.request()));
            throw new OperationRefusedException(SleepController.NOT_ALLOWED);
        }
    }

    /** @param schedule null to remove it */
    public void schedule(@Nullable SleepSchedule schedule) {
        store(
                "sleep-schedule",
                schedule == null
                        ? "Removed the sleep schedule"
                        : "Set the sleep schedule: from \"%s\" until \"%s\", in %s"
                                .formatted(schedule.sleep(), schedule.wake(), schedule.shownIn()),
                sleep -> sleep.withSchedule(schedule));
    }

    public void wake() {
        // This machine's clock may be behind the one by which the sleep began.
        Instant now = Collections.max(List.of(
                session.clock().instant(),
                requireNonNullElse(session.state().sleep().changedAt(), Instant.MIN)));
        store("wake", "Woken", sleep -> sleep.woken(now));
    }

    private void store(String trigger, String summary, UnaryOperator<SleepSettings> edit) {
        var editor = new ClusterSettingsEditor(session);
        editor.grant(trigger, summary, settings -> settings.withSleep(edit.apply(settings.sleepOrNone())));
        boolean seen = Poller.until(PASS_WITHIN, () -> {
            StoredState state = session.state();
            return state.sleep().settings().equals(state.settings().sleepOrNone());
        });
        if (!seen)
            throw new OperationRefusedException(
                    "the change is stored, but no pass has acted on it yet; run `tenon status`");
        editor.awaitEarlierPass();
    }
}
