package sh.tenon.core.port;

import java.util.List;
import java.util.Optional;

/** The clusters that a stack serves. */
public interface Clusters {
    /** Which claim of which cluster has an instance. */
    record Owning(String cluster, String claim) {}

    List<String> names();

    /** Empty if the cluster is not connected to this stack. */
    Optional<Connection> connect(String name);

    /** Empty for other people's instances, and for a moment after a launch is recorded. */
    Optional<Owning> find(String instanceId);
}
