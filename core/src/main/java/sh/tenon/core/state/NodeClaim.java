package sh.tenon.core.state;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.Keys;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.resource.Resources;

/**
 * Tenon's record of one node, from the decision to buy it until its instance is gone. It has the role of Karpenter's
 * NodeClaim, but is stored in DynamoDB and not in the cluster.
 *
 * @param clusterId of the cluster it was launched for, which a later one of the same name does not share
 * @param launchId empty for a node that was adopted
 * @param template the pool's, as it was at launch
 * @param classFingerprint the class's, as it was at launch; empty if unknown
 * @param labels all that the node is to have but its hostname; the first choice's until the launch is recorded
 * @param charge what it takes from its pool's limits
 * @param allocatable expected; the Node's figure replaces it
 * @param awaitedResources the devices that its pods ask for; it is not initialized until the Node reports them
 * @param awaitedDrivers those of the devices that its pods claim; it is not initialized until they have published ResourceSlices
 * @param hourlyCost USD as the user pays it
 * @param podReservations the pods it was bought for; dropped once they have had their chance
 * @param moveId the move that it is a replacement in
 * @param served whether a pod has been bound to it that is not a DaemonSet's, or it was bought for none and has lasted
 * @param lastPodChangeAt when such a pod was last seen to come or go
 * @param podDigest of those pods' uids, to notice one going
 * @param problem what is holding it up, for operators
 * @param boughtFor the owners of the pods it was bought for, as {@link WorkloadHealth#ownerOf} names them
 * @param wastedAt when it was found not to help them; null again if it gets a pod after all
 * @param templateFingerprint for a claim that was made again from its Node, the digests of the template it was launched
 *     with
 */
@Buildable
public record NodeClaim(
        String name,
        String clusterId,
        String pool,
        String launchId,
        Phase phase,
        NodeTemplate template,
        Map<String, String> classFingerprint,
        Map<String, String> labels,
        Resources charge,
        Resources allocatable,
        List<String> awaitedResources,
        List<String> awaitedDrivers,
        int volumeLimit,
        double hourlyCost,
        List<PodReservation> podReservations,
        @Nullable String moveId,
        Instant createdAt,
        @Nullable InstanceDetails machine,
        @Nullable String nodeName,
        @Nullable Instant registeredAt,
        @Nullable Instant openedAt,
        @Nullable Instant initializedAt,
        boolean served,
        @Nullable Instant lastPodChangeAt,
        @Nullable String podDigest,
        @Nullable Instant rebalanceAt,
        @Nullable Termination termination,
        @Nullable String problem,
        List<String> boughtFor,
        @Nullable Instant wastedAt,
        Map<String, String> templateFingerprint)
        implements StoredItem, NodeClaimBuilder.With {

    /** How far the node has come. A termination can start in any phase that has a machine. */
    public enum Phase {
        /** Intent is stored; whether an instance exists is not known. */
        LAUNCHING,
        /** The instance exists, and has not joined. */
        LAUNCHED,
        /** The Node has its labels and finalizer, and is cordoned until its DaemonSets are bound. */
        REGISTERED,
        /** Uncordoned, but not yet ready with its startup taints gone and its devices registered. */
        OPEN,
        INITIALIZED
    }

    /**
     * The instance. Its type, zone and capacity type are in the claim's labels.
     *
     * @param securityGroupIds as EC2 last reported them; empty until it has
     */
    public record InstanceDetails(
            String instanceId,
            String imageId,
            String subnetId,
            List<String> securityGroupIds,
            @Nullable String placementGroupId,
            Instant launchedAt) {}

    /**
     * Room that is kept for one pod.
     *
     * @param pod {@code namespace/name}
     * @param group {@code namespace/kind/name} of an owner whose pods can stand in for each other, or empty
     */
    public record PodReservation(String pod, String group) {}

    public static String keyOf(String name) {
        return "claim#" + name;
    }

    @Override
    public String key() {
        return keyOf(name);
    }

    /** Empty while launching. */
    public String instanceId() {
        return machine == null ? "" : machine.instanceId();
    }

    public String instanceType() {
        return labels.getOrDefault(Keys.INSTANCE_TYPE, "");
    }

    public String zone() {
        return labels.getOrDefault(Keys.ZONE, "");
    }

    public String capacityType() {
        return labels.getOrDefault(Keys.CAPACITY_TYPE, "");
    }

    public boolean terminating() {
        return termination != null;
    }

    /** The node's name once it has one, else the claim's. */
    public String hostName() {
        return nodeName == null ? name : nodeName;
    }
}
