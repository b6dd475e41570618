package sh.tenon.lab.report;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.state.AuditRecord;

/**
 * The fleet from one moment until the next sample.
 *
 * @param pendingPods null where it is not known
 */
public record Sample(
        Instant at, int nodes, double hourlyCost, @Nullable Integer pendingPods) {

    /** How the fleet has changed since just before the first record. */
    public static List<Sample> fromTrail(List<AuditRecord> records) {
        var samples = new ArrayList<Sample>();
        int nodes = 0;
        double hourlyCost = 0;
        for (AuditRecord entry :
                records.stream().sorted(Comparator.comparing(AuditRecord::at)).toList()) {
            if (samples.isEmpty()) samples.add(new Sample(entry.at(), 0, 0, null));
            nodes += entry.instances().size()
                    * switch (entry.kind()) {
                        case LAUNCHED, ADOPTED -> 1;
                        case TERMINATED -> -1;
                        default -> 0;
                    };
            hourlyCost += entry.hourlyCostChange();
            samples.add(new Sample(entry.at(), nodes, hourlyCost, null));
        }
        return samples;
    }

    /** The whole fleet, worked back from what it is after the last record. No launch or termination may be left out. */
    public static List<Sample> fromTrail(List<AuditRecord> records, int nodesAtEnd, double hourlyCostAtEnd) {
        List<Sample> changes = fromTrail(records);
        if (changes.isEmpty()) return changes;
        Sample last = changes.get(changes.size() - 1);
        return changes.stream()
                .map(sample -> new Sample(
                        sample.at,
                        sample.nodes + nodesAtEnd - last.nodes,
                        sample.hourlyCost + hourlyCostAtEnd - last.hourlyCost,
                        null))
                .toList();
    }
}
