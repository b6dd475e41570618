package sh.tenon.lab.sim;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.NodeTerm;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Storage;

/** EBS volumes: made where their pod first lands, attached to one node at a time, and slow to leave a dead one. */
final class Volumes {
    private static final Duration DETACH = Duration.ofSeconds(8);
    private static final Duration FORCED_DETACH = Duration.ofMinutes(6);

    private final Timeline timeline;
    private final ApiServer api;
    private final Map<String, Storage.VolumeClaim> claims = new TreeMap<>();
    private final Map<String, String> nodeByVolume = new TreeMap<>();
    private final Map<String, Map<String, Integer>> limits = new TreeMap<>();

    Volumes(Timeline timeline, ApiServer api) {
        this.timeline = timeline;
        this.api = api;
    }

    Storage storage() {
        return new Storage(new TreeMap<>(claims), new TreeMap<>(limits));
    }

    Map<String, Integer> limitsOf(String node) {
        return limits.getOrDefault(node, Map.of());
    }

    void limit(String node, int volumes) {
        limits.put(node, Map.of(Storage.EBS_DRIVER, volumes));
    }

    void forget(String node) {
        limits.remove(node);
    }

    void claim(String key, Storage.VolumeClaim claim) {
        claims.putIfAbsent(key, claim);
    }

    /** Makes the volumes that were waiting for this pod to land. */
    void provision(Pod pod, Node node) {
        for (String name : pod.shape().volumeClaims()) {
            claims.computeIfPresent(pod.namespace() + "/" + name, (key, claim) -> {
                if (claim.volumeName() != null) return claim;
                var zone = NodeTerm.of(Requirement.in(Keys.ZONE, node.labels().getOrDefault(Keys.ZONE, "")));
                return new Storage.VolumeClaim(claim.driver(), "pv-" + Digest.of(key, 8), List.of(zone), null);
            });
        }
    }

    /** False while one of the pod's volumes is still attached elsewhere. */
    boolean attach(Pod pod, String node) {
        List<String> volumes = volumesOf(pod);
        if (volumes.stream()
                .anyMatch(volume -> !nodeByVolume.getOrDefault(volume, node).equals(node))) return false;
        volumes.forEach(volume -> nodeByVolume.put(volume, node));
        return true;
    }

    /** Starts to detach the volumes of a pod that has gone. That needs the node's help, or a long timeout. */
    void release(Pod pod, String node, BooleanSupplier nodeAlive) {
        for (String volume : volumesOf(pod)) {
            Runnable detach = () -> {
                boolean inUse = api.podsOn(node).stream()
                        .anyMatch(other -> volumesOf(other).contains(volume));
                if (!inUse) nodeByVolume.remove(volume, node);
            };
            timeline.afterAbout(
                    DETACH, () -> timeline.after(nodeAlive.getAsBoolean() ? Duration.ZERO : FORCED_DETACH, detach));
        }
    }

    Map<String, Set<String>> attached() {
        var byNode = new TreeMap<String, Set<String>>();
        nodeByVolume.forEach((volume, node) ->
                byNode.computeIfAbsent(node, name -> new TreeSet<>()).add(volume));
        return byNode;
    }

    private List<String> volumesOf(Pod pod) {
        return pod.shape().volumeClaims().stream()
                .map(name -> claims.get(pod.namespace() + "/" + name))
                .filter(claim -> claim != null && claim.driver().equals(Storage.EBS_DRIVER))
                .map(Storage.VolumeClaim::volumeName)
                .filter(Objects::nonNull)
                .toList();
    }
}
