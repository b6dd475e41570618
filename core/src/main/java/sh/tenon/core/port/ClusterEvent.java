package sh.tenon.core.port;

import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.ProvisioningRequest;

/** A Kubernetes event on a pod, a node, a NodeClaim, a pool or a ProvisioningRequest. The namespace is empty for a kind that has none. */
public record ClusterEvent(
        String kind, String namespace, String name, String uid, boolean warning, String reason, String message) {
    public static ClusterEvent on(Pod pod, boolean warning, String reason, String message) {
        return new ClusterEvent("Pod", pod.namespace(), pod.name(), pod.uid(), warning, reason, message);
    }

    public static ClusterEvent on(Node node, boolean warning, String reason, String message) {
        return new ClusterEvent("Node", "", node.name(), node.uid(), warning, reason, message);
    }

    public static ClusterEvent on(NodeClaimObject claim, boolean warning, String reason, String message) {
        return new ClusterEvent(KarpenterResources.CLAIM, "", claim.name(), claim.uid(), warning, reason, message);
    }

    public static ClusterEvent on(NodePool pool, boolean warning, String reason, String message) {
        return new ClusterEvent(KarpenterResources.POOL, "", pool.name(), pool.uid(), warning, reason, message);
    }

    public static ClusterEvent on(ProvisioningRequest request, boolean warning, String reason, String message) {
        return new ClusterEvent(
                ProvisioningRequest.KIND, request.namespace(), request.name(), request.uid(), warning, reason, message);
    }
}
