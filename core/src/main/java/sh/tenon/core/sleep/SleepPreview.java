package sh.tenon.core.sleep;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.state.NodeClaim;

/**
 * What a sleep that began now would stop, and what it would leave.
 *
 * @param hourlyCost of the nodes that would go, in USD an hour
 * @param stopping how many pods of each workload
 * @param kept why each node would stay that does, by node name
 */
public record SleepPreview(int nodes, double hourlyCost, Map<String, Long> stopping, Map<String, String> kept) {
    public static SleepPreview of(
            Snapshot awake,
            boolean force,
            List<AdmissionWebhook> webhooks,
            Map<String, Map<String, String>> namespaceLabels) {
        Snapshot snapshot = awake.with(SleepTransitions.next(
                awake, SleepSettings.NONE.sleeping(awake.now(), Duration.ZERO, force), /* mayBegin= */ true));
        var blockers = new SleepBlockers(snapshot, webhooks, namespaceLabels);
        List<NodeClaim> claims = SleepBlockers.sleeping(snapshot);
        var kept = new TreeMap<String, String>();
        var going = new ArrayList<NodeClaim>();
        for (NodeClaim claim : claims) {
            String reason = blockers.kept().get(claim.name());
            if (reason == null) going.add(claim);
            else kept.put(claim.hostName(), reason);
        }
        return new SleepPreview(
                going.size(),
                going.stream().mapToDouble(NodeClaim::hourlyCost).sum(),
                claims.stream()
                        .flatMap(claim -> snapshot.podsOn(claim).stream())
                        .filter(pod -> pod.movable() && !blockers.stays(pod))
                        .collect(Collectors.groupingBy(Pod::workload, TreeMap::new, Collectors.counting())),
                kept);
    }
}
