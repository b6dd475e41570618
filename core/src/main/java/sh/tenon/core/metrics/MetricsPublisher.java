package sh.tenon.core.metrics;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import sh.tenon.core.Digest;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.state.MetricsState;

/** The last step of a pass on a stack that has the Prometheus endpoint. It calls nothing if nothing has changed. */
public final class MetricsPublisher {
    /** A busy cluster has a pass every second or two, and is scraped about once a minute. */
    private static final Duration MIN_INTERVAL = Duration.ofSeconds(30);

    /** Renews the rows before they expire, and mends a part whose digest a crashed pass did not store. */
    private static final Duration REWRITE_EVERY = Duration.ofHours(1);

    private MetricsPublisher() {}

    public static void run(ReconcileContext pass, SampleStore samples) {
        Snapshot snapshot = pass.snapshot();
        Instant now = snapshot.now();
        MetricsState last = snapshot.state()
                .find(MetricsState.NONE.key(), MetricsState.class)
                .orElse(MetricsState.NONE);
        boolean due =
                !snapshot.cluster().partial() && !now.isBefore(last.writtenAt().plus(MIN_INTERVAL));
        boolean all = due && !now.isBefore(last.allWrittenAt().plus(REWRITE_EVERY));
        List<MetricsState.Series> counters = Counters.after(
                all ? Counters.pruned(last.counters(), snapshot) : last.counters(),
                pass.writer().committed(),
                snapshot.state());
        var next = new MetricsState(counters, last.digests(), last.writtenAt(), last.allWrittenAt());
        try {
            if (!due) return;
            List<Sample> parts = Sample.of(snapshot);
            List<String> digests =
                    parts.stream().map(part -> Digest.of(part.toString(), 12)).toList();
            Map<Integer, Sample> changed = IntStream.range(0, Sample.PARTS)
                    .filter(part ->
                            all || !digests.get(part).equals(last.digests().get(part)))
                    .boxed()
                    .collect(Collectors.toMap(part -> part, parts::get));
            if (changed.isEmpty()) return;
            // A write that fails may have replaced some of the parts, so the next one replaces all.
            next = new MetricsState(counters, List.of(), now, Instant.EPOCH);
            samples.write(snapshot.registration().cluster(), changed);
            next = new MetricsState(counters, digests, now, all ? now : last.allWrittenAt());
        } finally {
            pass.writer().commit(new StateChange().put(next));
        }
    }
}
