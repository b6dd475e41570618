package sh.tenon.core.metrics;

import java.util.Map;

/** Where passes leave each cluster's {@link Sample} for the Prometheus endpoint. */
public interface SampleStore {
    /** Replaces these parts, by their numbers, and leaves the others. */
    void write(String cluster, Map<Integer, Sample> parts);
}
