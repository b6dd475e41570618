package sh.tenon.core.placement;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Host;

/** A host, the pods that are on it now, and running totals of what they ask for. */
final class Site {
    /** What scoring assumes of a pod that asks for nothing. */
    static final long ASSUMED_MILLICORES = 100;

    static final long ASSUMED_BYTES = 200 * Resources.MIB;

    final Host host;
    final Map<String, Pod> pods = new LinkedHashMap<>();
    final long millicores;
    final long bytes;
    long usedMillicores;
    long usedBytes;
    long scoredMillicores;
    long scoredBytes;
    private final Map<String, Long> used = new HashMap<>();

    Site(Host host) {
        this.host = host;
        millicores = host.allocatable().millicores();
        bytes = host.allocatable().memoryBytes();
    }

    /** The host's value of a topology key. A host that is still on its way has no hostname label, but will have. */
    @Nullable
    String domain(String topologyKey) {
        String value = host.labels().get(topologyKey);
        return value == null && topologyKey.equals(Keys.HOSTNAME) ? host.name() : value;
    }

    long free(String resource) {
        return host.allocatable().get(resource) - used.getOrDefault(resource, 0L);
    }

    /** Adds a pod's requests to the totals, or with a sign of -1 takes them off. */
    void count(Resources requests, int sign) {
        requests.amounts().forEach((name, amount) -> used.merge(name, sign * amount, Long::sum));
        long cpu = requests.millicores();
        long memory = requests.memoryBytes();
        usedMillicores += sign * cpu;
        usedBytes += sign * memory;
        scoredMillicores += sign * (cpu == 0 ? ASSUMED_MILLICORES : cpu);
        scoredBytes += sign * (memory == 0 ? ASSUMED_BYTES : memory);
    }
}
