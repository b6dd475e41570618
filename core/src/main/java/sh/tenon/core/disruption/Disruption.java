package sh.tenon.core.disruption;

import java.util.List;
import java.util.Map;
import java.util.Set;
import sh.tenon.core.pass.Pass;
import sh.tenon.core.pass.Snapshot;

/** The step of a pass that removes and replaces nodes by choice. */
public final class Disruption {
    private Disruption() {}

    /** Returns why nodes were kept: claim names by reason. */
    public static Map<String, List<String>> run(Pass pass) {
        var kept = new Kept();
        Snapshot snapshot = pass.snapshot();
        if (snapshot.running()) Emptiness.run(pass, snapshot, Candidate.all(snapshot, Set.of()), Set.of(), kept);
        Closing.reopen(pass, Set.of());
        return kept.byReason();
    }
}
