package sh.tenon.infra.manifest.objects;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.cluster.PodNetworkBuilder;
import tools.jackson.databind.JsonNode;

/** Tells from a DaemonSet which pod network it runs, if any. */
final class CniReader {
    private static final Set<String> OVERLAYS =
            Set.of("calico-node", "canal", "kube-flannel", "kube-flannel-ds", "weave-net", "antrea-agent");

    private static final Set<String> SETTINGS = Set.of(
            "ENABLE_PREFIX_DELEGATION",
            "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG",
            "ENABLE_POD_ENI",
            "ENABLE_IPv6",
            "MAX_ENI");

    private CniReader() {}

    static @Nullable PodNetwork network(String name, JsonNode podSpec) {
        if (OVERLAYS.contains(name)) return PodNetwork.of(PodNetwork.Kind.OVERLAY);
        if (name.equals("cilium")) return PodNetwork.of(PodNetwork.Kind.OVERLAY_OR_INTERFACES);
        // Cilium's instructions switch the VPC CNI off by this selector, which no node has.
        return name.equals("aws-node") && !podSpec.path("nodeSelector").has("io.cilium/aws-node-enabled")
                ? vpcCni(podSpec)
                : null;
    }

    private static PodNetwork vpcCni(JsonNode podSpec) {
        var env = new HashMap<String, String>();
        boolean hidden = false;
        for (JsonNode container : podSpec.path("containers")) {
            hidden |= !container.path("envFrom").isEmpty();
            for (JsonNode variable : container.path("env")) {
                String name = variable.path("name").asString("");
                hidden |= variable.has("valueFrom") && SETTINGS.contains(name);
                env.putIfAbsent(name, variable.path("value").asString(""));
            }
        }
        if (isTrue(env, "ENABLE_IPv6", false)) return PodNetwork.of(PodNetwork.Kind.IPV6);
        boolean prefixes = isTrue(env, "ENABLE_PREFIX_DELEGATION", false);
        return PodNetworkBuilder.builder()
                .kind(hidden ? PodNetwork.Kind.UNKNOWN : PodNetwork.Kind.VPC_CNI)
                .prefixDelegation(prefixes)
                .customNetworking(isTrue(env, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", false))
                .podSecurityGroups(isTrue(env, "ENABLE_POD_ENI", false))
                .subnetDiscovery(isTrue(env, "ENABLE_SUBNET_DISCOVERY", true))
                .maxInterfaces(number(env, "MAX_ENI", 0))
                .warmBlocks(number(env, prefixes ? "WARM_PREFIX_TARGET" : "WARM_ENI_TARGET", 1))
                .warmAddresses(number(env, "WARM_IP_TARGET", 0))
                .minimumAddresses(number(env, "MINIMUM_IP_TARGET", 0))
                .build();
    }

    /** In the spellings of Go's {@code ParseBool}. */
    private static boolean isTrue(Map<String, String> env, String name, boolean otherwise) {
        String value = env.getOrDefault(name, "");
        return value.matches("1|t|T|true|True|TRUE") || (otherwise && !value.matches("0|f|F|false|False|FALSE"));
    }

    private static int number(Map<String, String> env, String name, int otherwise) {
        String value = env.getOrDefault(name, "");
        return value.matches("\\d{1,6}") ? Integer.parseInt(value) : otherwise;
    }
}
