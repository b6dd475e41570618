package sh.tenon.core.nodeclass;

import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.core.resource.Resources;

/**
 * A class as it applies to one instance type, once its kubelet's expressions have been evaluated.
 *
 * @param reservations the amounts that they gave, by field
 */
record ComputedKubelet(NodeClass spec, Map<String, String> reservations) {
    /** Empty if an expression has no usable value for the type. The reservations see the pod limit that the node will have. */
    static Optional<ComputedKubelet> of(NodeClass spec, InstanceType type) {
        Map<String, KubeletExpression> expressions = spec.kubelet().expressions();
        if (expressions.isEmpty()) return Optional.of(new ComputedKubelet(spec, Map.of()));
        NodeClass limited = spec;
        KubeletExpression maxPods = expressions.get(KubeletExpression.MAX_PODS);
        if (maxPods != null) {
            OptionalLong pods = maxPods.evaluate(variables(spec, type));
            if (pods.isEmpty() || pods.getAsLong() > Integer.MAX_VALUE) return Optional.empty();
            limited = spec.withKubelet(spec.kubelet().withMaxPods((int) pods.getAsLong()));
        }
        var amounts = new TreeMap<String, String>();
        for (Map.Entry<String, KubeletExpression> entry : expressions.entrySet()) {
            if (entry.getKey().equals(KubeletExpression.MAX_PODS)) continue;
            OptionalLong value = entry.getValue().evaluate(variables(limited, type));
            if (value.isEmpty() || value.getAsLong() > Integer.MAX_VALUE) return Optional.empty();
            amounts.put(
                    entry.getKey(),
                    amount(entry.getKey().substring(entry.getKey().indexOf('.') + 1), value.getAsLong()));
        }
        return Optional.of(
                new ComputedKubelet(limited.withKubelet(limited.kubelet().reserving(amounts)), amounts));
    }

    private static KubeletExpression.Variables variables(NodeClass spec, InstanceType type) {
        InstanceType.Network network = type.network();
        return new KubeletExpression.Variables(
                type.name(),
                type.vcpus(),
                type.memoryMib(),
                network.interfacesByCard().get(network.defaultCard()),
                network.addressesPerInterface(),
                Allocatable.pods(spec, type));
    }

    /** In Karpenter's units and steps. Rounding up lets like types share a launch template. */
    private static String amount(String resource, long value) {
        return switch (resource) {
            case Resources.CPU -> (value + 9) / 10 * 10 + "m";
            case Resources.MEMORY -> (value + 15) / 16 * 16 + "Mi";
            case Resources.EPHEMERAL_STORAGE -> value + "Gi";
            default -> String.valueOf(value);
        };
    }
}
