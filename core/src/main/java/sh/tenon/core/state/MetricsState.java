package sh.tenon.core.state;

import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What passes keep for the Prometheus endpoint. Only a stack that has one stores it.
 *
 * @param counters totals since the endpoint was turned on
 * @param digests of each part of the sample, as last written
 * @param writtenAt when any part was last written
 * @param allWrittenAt when all of them were
 */
public record MetricsState(List<Series> counters, List<String> digests, Instant writtenAt, Instant allWrittenAt)
        implements StoredItem {
    public static final MetricsState NONE = new MetricsState(List.of(), List.of(), Instant.EPOCH, Instant.EPOCH);

    /** A value of a metric, under the name and labels that Prometheus sees. */
    public record Series(String name, Map<String, String> labels, long value) {
        public Series {
            labels = Collections.unmodifiableMap(new TreeMap<>(labels));
        }
    }

    @Override
    public String key() {
        return "metrics";
    }
}
