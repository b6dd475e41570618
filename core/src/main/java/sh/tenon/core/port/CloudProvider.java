package sh.tenon.core.port;

import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.scheduling.model.LaunchOption;

/** EC2, EKS, IAM and the catalog, as one stack sees them for one cluster. */
public interface CloudProvider {
    /**
     * The cluster as EKS describes it.
     *
     * @param id differs between clusters that have had the same name, and is safe in a tag
     * @param version such as {@code 1.34}
     * @param zonalShifts when each shift of traffic away from a zone ends, by zone id; null unless the cluster has zonal shift enabled
     */
    record ControlPlane(
            String id,
            String version,
            ScoringStrategy scoring,
            @Nullable Map<String, Instant> zonalShifts) {
        public ControlPlane(String id, String version) {
            this(id, version, ScoringStrategy.DEFAULT, null);
        }
    }

    /**
     * What a node is told at boot, apart from what its class says.
     *
     * @param labels the pool's name, its template's labels, picked labels and the capacity type
     * @param taints the pool's taints and startup taints, and the unregistered taint
     */
    record Boot(Map<String, String> labels, List<Taint> taints) {}

    /** Where {@link #controlPlane} and {@link #resolve} keep what they have looked up. */
    LookupCache lookups();

    /** Empty only if EKS says that there is no such cluster. */
    Optional<ControlPlane> controlPlane();

    /**
     * What the class selects. What is wrong with the class is in its conditions. A look-up that fails and has no earlier answer
     * throws.
     *
     * @param clusterDns the address of {@code kube-system/kube-dns}, if it has one
     * @param mayCreate false where nothing may be changed: the instance profile is then named, and not made
     */
    ResolvedClass resolve(NodeClass nodeClass, @Nullable String clusterDns, boolean mayCreate);

    /** The launch template for each choice, in their order, made if need be. Oversized user data is {@code REFUSED}. */
    List<LaunchTemplate> templates(
            ResolvedClass nodeClass, @Nullable String clusterDns, Boot boot, List<LaunchOption> choices);

    /** Sends each request exactly once, side by side, and gives the replies in order. A failure is a reply. */
    List<FleetReply> launch(List<FleetRequest> requests);

    /** Every instance with this stack's and cluster's tags, terminated ones that EC2 still lists included. It may lag. */
    List<Instance> instances();

    /** Those of {@link #instances()} that have one of these ids. */
    List<Instance> instances(Collection<String> ids);

    /** Failing status checks and scheduled events, as {@code IMPAIRED} and {@code MAINTENANCE}, for these instances. */
    List<InterruptionNotice> statusCheckFailures(Collection<String> instanceIds);

    /**
     * Terminates the instances; one that fails does not hold up the others.
     *
     * @return EC2's error code for each that it did not accept, such as {@code InvalidInstanceID.NotFound}
     */
    Map<String, String> terminate(Collection<String> instanceIds);

    /** Gives an instance its node's name as its {@code Name} tag. */
    void name(String instanceId, String nodeName);

    /**
     * Removes this cluster's launch templates that are over an hour old and not among those given, and its managed
     * instance profiles that neither these classes nor any instance use.
     */
    void collectGarbage(Set<String> templateIdsInUse, List<NodeClass> classes);
}
