package sh.tenon.infra.kubernetes;

/** The API server's URL paths for the kinds of object that the functions read and write. */
public final class ApiPaths {
    public static final String NODES = "/api/v1/nodes";
    public static final String PODS = "/api/v1/pods";
    public static final String POOLS = "/apis/karpenter.sh/v1/nodepools";
    public static final String CLASSES = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses";
    static final String CLAIMS = "/apis/karpenter.sh/v1/nodeclaims";
    static final String OVERLAYS = "/apis/karpenter.sh/v1alpha1/nodeoverlays";
    static final String BUFFER_API = "/apis/autoscaling.x-k8s.io/v1beta1";
    static final String REQUEST_API = "/apis/autoscaling.x-k8s.io/v1";
    private static final String CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/";
    static final String POOL_CRD = CRDS + "nodepools.karpenter.sh";
    static final String CLAIM_CRD = CRDS + "nodeclaims.karpenter.sh";

    private ApiPaths() {}

    public static String pod(String namespace, String name) {
        return "/api/v1/namespaces/" + namespace + "/pods/" + name;
    }

    public static String node(String name) {
        return NODES + "/" + name;
    }
}
