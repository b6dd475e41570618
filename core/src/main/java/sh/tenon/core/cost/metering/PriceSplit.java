package sh.tenon.core.cost.metering;

import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.resource.Resources;

/**
 * Splits a node's price over its pods by their requests, as OpenCost's specification does. The price is first divided among
 * CPU, memory and accelerators, in the ratio of OpenCost's default rates. A pod then pays for the share of each that it requests.
 *
 * <p>On a node with 4 CPUs and 16 GiB, the CPUs are 65% of the price. A pod that asks for 2 CPUs and 4 GiB pays half of that
 * and a quarter of the rest, which is 41%.
 */
final class PriceSplit {
    /** USD an hour for a unit of each resource. Only their ratios matter. */
    private static final SortedMap<String, Double> RATES = new TreeMap<>(Map.of(
            Resources.CPU,
            0.031611 / 1000,
            Resources.MEMORY,
            0.004237 / Resources.GIB,
            Resources.NVIDIA_GPU,
            0.95,
            "amd.com/gpu",
            0.95,
            "habana.ai/gaudi",
            0.95,
            "aws.amazon.com/neuron",
            0.95));

    /** The share of the price that one unit of a resource stands for. */
    private final Map<String, Double> unitShares = new TreeMap<>();

    /**
     * @param hardware what the instance has
     * @param advertised the Node's capacity, which counts a time-sliced GPU several times
     */
    PriceSplit(Resources hardware, Resources advertised, List<Pod> pods) {
        double whole = RATES.entrySet().stream()
                .mapToDouble(rate -> rate.getValue() * hardware.get(rate.getKey()))
                .sum();
        RATES.forEach((resource, rate) -> {
            // Pods that were bound without the scheduler can ask for more than there is.
            double requested = pods.stream()
                    .mapToDouble(pod -> pod.spec().requests().get(resource))
                    .sum();
            long units = advertised.get(resource) > 0 ? advertised.get(resource) : hardware.get(resource);
            if (hardware.get(resource) > 0)
                unitShares.put(resource, rate * hardware.get(resource) / whole / Math.max((double) units, requested));
        });
    }

    /** From 0 to 1. Those of the node's pods add up to 1 at most. */
    double shareOf(Pod pod) {
        double share = 0;
        for (var unit : unitShares.entrySet())
            share += unit.getValue() * pod.spec().requests().get(unit.getKey());
        return share;
    }
}
