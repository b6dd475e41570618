package sh.tenon.core.port;

import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodDisruptionBudget;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.cluster.StatefulSet;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.pool.NodePool;

/** A Kubernetes API server. Every read reflects all that was stored before the call began. */
public interface Cluster {
    /** Runs reads of this cluster, side by side if it can. None is still running when it returns or throws. */
    default void together(List<Runnable> reads) {
        reads.forEach(Runnable::run);
    }

    /** Pools and classes. If their CRDs are missing the call fails: that is not the same as having none. */
    KarpenterResources definitions();

    List<Node> nodes();

    Optional<Node> node(String name);

    /** Every pod that has not finished. */
    List<Pod> pods();

    /** As {@link #pods}, or empty if there are too many to read in about this time. The next call goes on from there. */
    Optional<List<Pod>> podsWithin(Duration timeout);

    /** The unfinished pods bound to a node, straight from the API server. */
    List<Pod> podsOn(String nodeName);

    /** {@link #podsOn} each of these nodes. */
    List<Pod> podsOnEach(Collection<String> nodeNames);

    /** The unfinished pods that have no node, straight from the API server. */
    List<Pod> unboundPods();

    List<DaemonSet> daemonSets();

    List<ReplicaSet> replicaSets();

    /** Empty if Tenon is not allowed to list them. */
    Optional<List<StatefulSet>> statefulSets();

    /** Empty if Tenon is not allowed to list them. */
    Optional<List<ResourceQuota>> quotas();

    /** The CRD of pools. Empty if there is none, or Tenon is not allowed to read it. */
    Optional<Crd> poolCrd();

    List<PodDisruptionBudget> podBudgets();

    Storage storage();

    /**
     * The objects of dynamic resource allocation. If the cluster lacks their API, or Tenon may not list them, the result says so.
     *
     * @param withClaims false for the ResourceSlices alone
     */
    DeviceObjects deviceObjects(boolean withClaims);

    Map<String, Map<String, String>> namespaceLabels();

    /** The address of the {@code kube-system/kube-dns} service. */
    Optional<String> clusterDns();

    /** How long the Services' load balancers may still send traffic through a node once it has been taken out of them. */
    Duration loadBalancerDrain();

    /** The webhooks that fail closed and are served from inside the cluster. Empty if Tenon is not allowed to list them. */
    Optional<List<AdmissionWebhook>> admissionWebhooks();

    /** The names of the PersistentVolumes that have a VolumeAttachment, by node name. */
    Map<String, Set<String>> attachedVolumes();

    /**
     * Writes the difference in labels, annotations, taints, finalizers and cordon, unless the node has changed since.
     *
     * @return the node as it now is; empty if it had changed or gone. A refusal by an admission webhook is {@code REFUSED}.
     */
    Optional<Node> update(Node before, Node after);

    /**
     * Sets {@code status.allocatable.pods} to 0, which keeps off even pods that tolerate every taint. The kubelet puts the
     * figure back with its next status update, within about ten seconds.
     */
    void markFull(Node node);

    /** Deletes the node with this uid, if it is still there. */
    void delete(Node node);

    /**
     * Sets {@code status.nominatedNodeName} on each pod that is still unbound and whose nomination is still the one given.
     * The others are passed over.
     */
    void nominate(List<Pod> pods, String nodeName);

    /**
     * Sets each pod's deletion cost and marks it as Tenon's, or for a cost of 0 removes both. A pod whose cost has changed since it was read is passed over.
     */
    void setDeletionCosts(Map<Pod, Integer> costs);

    /**
     * Asks the Eviction API for each pod, by uid. A pod that has gone counts as evicted.
     *
     * @return the API's reason for each that it refused, by pod key
     */
    Map<String, String> evict(List<Pod> pods);

    /** Deletes each pod, by uid, past any budget, with this much time to stop. */
    void delete(List<Pod> pods, Duration gracePeriod);

    /**
     * Starts a rollout of a Deployment with one replica. The same time again changes nothing.
     *
     * @return why it did not, as when Tenon has not been allowed to, or the old pod would stop first
     */
    Optional<String> restart(String namespace, String deployment, Instant at);

    /** Writes the statuses that differ from what is there. A condition that has not changed keeps its time. */
    void report(List<PoolStatus> pools, List<ClassStatus> classes);

    /** As {@link #report}, for overlays and buffers. */
    void reportOthers(List<ObjectStatus> statuses);

    /** Puts Karpenter's hash annotations on these pools and classes, where they differ. Does nothing if Tenon may not. */
    void annotateHashes(List<NodePool> pools, Map<String, String> classHashes);

    /** Empty if their CRD is missing, or Tenon is not allowed to list them. */
    Optional<List<NodeClaimObject>> nodeClaims();

    /** The CRD of NodeClaims. Empty if there is none. */
    Optional<Crd> nodeClaimCrd();

    /**
     * Makes, corrects and deletes NodeClaim objects, where they differ from what {@link #nodeClaims} has just read. The object of a claim that is terminating is deleted, and
     * stays until it is named as gone.
     *
     * @return false if time ran out first
     */
    boolean writeNodeClaims(List<NodeClaimStatus> wanted, List<String> gone, BooleanSupplier outOfTime);

    /** Records events as best it can, and never fails. The same event again within a few minutes is dropped. */
    void record(List<ClusterEvent> events);
}
