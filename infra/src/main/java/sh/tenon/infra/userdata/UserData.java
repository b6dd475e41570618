package sh.tenon.infra.userdata;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.CloudProvider;

/**
 * Makes a class's user data for one cluster.
 *
 * @param clusterDns the address of the cluster's DNS service, if it has one yet
 */
public record UserData(
        NodeClass spec, ClusterAccess cluster, @Nullable String clusterDns) {
    /** EC2's limit, before base64. */
    public static final int MAX_BYTES = 16_384;

    /**
     * @param imageName of the AMI that will boot; it may tell Bottlerocket's version
     * @throws IllegalArgumentException if the class's own user data is malformed, or the whole is too long for EC2
     */
    public String render(CloudProvider.Boot boot, long maxPods, String imageName) {
        String text = switch (spec.family()) {
            case AL2023 -> Nodeadm.userData(bootstrap(boot, maxPods));
            case AL2 -> BootstrapScripts.amazonLinux2(bootstrap(boot, maxPods));
            case BOTTLEROCKET ->
                Bottlerocket.userData(
                        bootstrap(boot, maxPods),
                        AmiAlias.of(spec).map(AmiAlias::version).orElse(imageName));
            case WINDOWS_2019, WINDOWS_2022, WINDOWS_2025 -> BootstrapScripts.windows(bootstrap(boot, maxPods));
            case CUSTOM -> requireNonNullElse(spec.userData(), "");
        };
        int bytes = text.getBytes(UTF_8).length;
        if (bytes > MAX_BYTES) {
            throw new IllegalArgumentException(
                    "the user data comes to %d bytes with what Tenon adds, and EC2 takes 16 KB (%d bytes); shorten it, or have it fetch the long part at boot"
                            .formatted(bytes, MAX_BYTES));
        }
        return text;
    }

    /** With the reservations that the kubelet's expressions give for a type. */
    public UserData forType(NodeType type) {
        return type.computedReservations().isEmpty()
                ? this
                : new UserData(
                        spec.withKubelet(spec.kubelet().reserving(type.computedReservations())), cluster, clusterDns);
    }

    /** What this pool's nodes are told, but for what depends on their pods. */
    public static CloudProvider.Boot bootOf(NodePool pool, CapacityType capacityType) {
        var labels = new TreeMap<>(pool.template().labels());
        for (Requirement requirement : pool.requirements()) {
            if (requirement.operator() == Requirement.Operator.IN
                    && !requirement.values().isEmpty()
                    && Bootstrap.isUsersOwn(requirement.key())) {
                labels.putIfAbsent(requirement.key(), requirement.values().get(0));
            }
        }
        labels.put(Keys.NODE_POOL, pool.name());
        labels.put(Keys.CAPACITY_TYPE, capacityType.label());
        var taints = new ArrayList<>(pool.template().taints());
        taints.addAll(pool.template().startupTaints());
        taints.add(Taint.UNREGISTERED);
        return new CloudProvider.Boot(labels, taints);
    }

    private Bootstrap bootstrap(CloudProvider.Boot boot, long maxPods) {
        Kubelet kubelet = spec.kubelet().withMaxPods(Math.toIntExact(maxPods));
        if (kubelet.clusterDns().isEmpty()) {
            kubelet = kubelet.withClusterDns(Optional.ofNullable(clusterDns).or(cluster::usualDns).stream()
                    .toList());
        }
        return Bootstrap.of(spec, cluster, kubelet, boot);
    }
}
