package sh.tenon.core;

/** The keys of the labels, annotations, taints, finalizers and tags that several packages use. */
public final class Keys {
    public static final String HOSTNAME = "kubernetes.io/hostname";
    public static final String ZONE = "topology.kubernetes.io/zone";
    public static final String ZONE_ID = "topology.k8s.aws/zone-id";
    public static final String REGION = "topology.kubernetes.io/region";
    public static final String INSTANCE_TYPE = "node.kubernetes.io/instance-type";
    public static final String ARCH = "kubernetes.io/arch";
    public static final String OS = "kubernetes.io/os";
    public static final String EXCLUDE_FROM_LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers";
    public static final String CORDON_TAINT = "node.kubernetes.io/unschedulable";

    public static final String NODE_POOL = "karpenter.sh/nodepool";
    public static final String CAPACITY_TYPE = "karpenter.sh/capacity-type";
    public static final String REGISTERED = "karpenter.sh/registered";
    public static final String INITIALIZED = "karpenter.sh/initialized";
    public static final String DO_NOT_SYNC_TAINTS = "karpenter.sh/do-not-sync-taints";
    public static final String DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
    public static final String UNREGISTERED_TAINT = "karpenter.sh/unregistered";
    public static final String DISRUPTED_TAINT = "karpenter.sh/disrupted";
    public static final String DO_NOT_REPAIR = "karpenter.sh/do-not-repair";

    /** A label and a tag that Tenon never sets: Karpenter terminates an instance that has it and no NodeClaim. */
    public static final String KARPENTER_NODE_CLASS = "karpenter.k8s.aws/ec2nodeclass";

    public static final String INSTANCE_FAMILY = "karpenter.k8s.aws/instance-family";
    public static final String RESERVATION_PREFIX = "karpenter.k8s.aws/capacity-reservation-";
    public static final String RESERVATION_ID = RESERVATION_PREFIX + "id";
    public static final String RESERVATION_TYPE = "karpenter.k8s.aws/capacity-reservation-type";
    public static final String SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";

    /** Annotation on a pod: the name of the ProvisioningRequest that books its room. */
    public static final String CONSUME_REQUEST = "autoscaling.x-k8s.io/consume-provisioning-request";

    /** The same, as older versions of Kueue write it. */
    public static final String CONSUME_REQUEST_DEPRECATED =
            "cluster-autoscaler.kubernetes.io/consume-provisioning-request";

    public static final String POD_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";

    /** Beside a deletion cost that Tenon wrote, with the same value. A cost that differs from it is the user's. */
    public static final String OWN_DELETION_COST = "tenon.sh/pod-deletion-cost";
    /** Annotation on a single replica whose new pod is to be ready before it goes. */
    public static final String SURGE = "tenon.sh/surge";

    public static final String FINALIZER = "tenon.sh/termination";
    /** Label on every node that Tenon has registered or adopted; the value is the claim's name. */
    public static final String CLAIM = "tenon.sh/claim";
    /** Annotation that marks a cordon as Tenon's, so that an operator's is never lifted. */
    public static final String OPENING = "tenon.sh/opening";
    /** Tag, and node label from user data. It stands in for Karpenter's key, which would get the instance swept. */
    public static final String NODE_CLASS = "tenon.sh/nodeclass";

    public static final String STACK_TAG = "tenon.sh/stack";
    public static final String CLUSTER_TAG = "tenon.sh/cluster";
    /** Tells a cluster from an earlier one of the same name. */
    public static final String CLUSTER_ID_TAG = "tenon.sh/cluster-id";

    public static final String LAUNCH_TAG = "tenon.sh/launch";
    public static final String POOL_TAG = "tenon.sh/nodepool";

    private Keys() {}
}
