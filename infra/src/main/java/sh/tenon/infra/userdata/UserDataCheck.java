package sh.tenon.infra.userdata;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.Ineffective;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;

/** What can be said of a class's user data before any node is planned. */
public final class UserDataCheck {
    /** The lengths of a real cluster's endpoint and certificate authority. */
    private static final int ENDPOINT_CHARS = 72;

    private static final int AUTHORITY_CHARS = 1476;
    private static final int USUAL_MAX_PODS = 110;

    private UserDataCheck() {}

    /** Why no node could be launched with it, in a cluster of the usual measurements. */
    public static Optional<String> fault(NodeClass spec, @Nullable NodePool pool) {
        ClusterAccess sample = ClusterAccess.placeholder(spec);
        var sized = new ClusterAccess(
                sample.name(), "x".repeat(ENDPOINT_CHARS), "x".repeat(AUTHORITY_CHARS), sample.serviceCidr());
        return fault(new UserData(spec, sized, null), pool);
    }

    /** Without a pool, only what every pool adds is counted. */
    public static Optional<String> fault(UserData userData, @Nullable NodePool pool) {
        if (userData.spec().launchTemplate() != null) return Optional.empty();
        NodePool any = pool != null
                ? pool
                : NodePool.builder("p", NodeTemplate.of(userData.spec().name())).build();
        try {
            userData.render(UserData.bootOf(any, CapacityType.ON_DEMAND), USUAL_MAX_PODS, "");
            return Optional.empty();
        } catch (IllegalArgumentException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** {@link Ineffective#fields}, and the settings inside the user data that have no effect either. */
    public static List<String> ineffective(NodeClass spec) {
        var notes = new ArrayList<>(Ineffective.fields(spec));
        if (spec.family() == AmiFamily.BOTTLEROCKET
                && spec.launchTemplate() == null
                && fault(spec, null).isEmpty()) {
            for (String key : Bottlerocket.droppedKeys(Bootstrap.ownText(spec))) {
                notes.add("spec.userData: settings.kubernetes." + key + " has no effect: "
                        + switch (key) {
                            case "node-taints" -> "taints come from the pool";
                            case "max-pods" -> "set spec.kubelet.maxPods";
                            case "cluster-dns-ip" -> "set spec.kubelet.clusterDNS";
                            default -> "it is not a key that Tenon passes on";
                        });
            }
        }
        return notes;
    }
}
