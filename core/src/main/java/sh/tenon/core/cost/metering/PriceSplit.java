package sh.tenon.core.cost.metering;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.resource.Resources;

/**
 * Splits a node's price over its pods by their requests, as OpenCost's specification does. The price is first divided among
 * CPU, memory and accelerators, in the ratio of OpenCost's default rates. A pod then pays for the share of each that it requests.
 *
 * <p>On a node with 4 CPUs and 16 GiB, the CPUs are 65% of the price. A pod that asks for 2 CPUs and 4 GiB pays half of that
 * and a quarter of the rest, which is 41%.
 */
final class PriceSplit {
    /** USD an hour for a millicore, a byte and an accelerator. Only their ratios matter. */
    private static final double CPU_RATE = 0.031611 / 1000;

    private static final double MEMORY_RATE = 0.004237 / Resources.GIB;
    private static final double ACCELERATOR_RATE = 0.95;

    /** Each counts all of a node's accelerators, in its own unit. */
    private static final Set<String> ACCELERATORS = Set.of(
            Resources.NVIDIA_GPU,
            Resources.NVIDIA_GPU + ".shared",
            "amd.com/gpu",
            "habana.ai/gaudi",
            "aws.amazon.com/neuron",
            "aws.amazon.com/neuroncore");
    /** The number is how many of a GPU's seven slices it has. */
    private static final Pattern MIG = Pattern.compile("nvidia\\.com/mig-([1-7])g\\..+");

    /** @param fraction how much of it some requests take, where 1 is all */
    private record Part(double price, ToDoubleFunction<Resources> fraction) {}

    private final List<Part> parts = new ArrayList<>();

    /**
     * @param capacity the Node's, which counts a time-sliced GPU several times
     * @param accelerators how many the instance has
     */
    PriceSplit(Resources capacity, long accelerators, List<Pod> pods) {
        List<Part> all = List.of(
                new Part(
                        CPU_RATE * capacity.millicores(), asked -> (double) asked.millicores() / capacity.millicores()),
                new Part(
                        MEMORY_RATE * capacity.memoryBytes(),
                        asked -> (double) asked.memoryBytes() / capacity.memoryBytes()),
                new Part(ACCELERATOR_RATE * accelerators, asked -> ofAccelerators(asked, capacity, accelerators)));
        double whole = all.stream().mapToDouble(Part::price).sum();
        for (Part part : all) {
            if (part.price <= 0) continue;
            // Pods that were bound without the scheduler can ask for more than there is.
            double taken = pods.stream()
                    .mapToDouble(pod -> part.fraction.applyAsDouble(pod.spec().requests()))
                    .sum();
            parts.add(new Part(part.price / whole / Math.max(1, taken), part.fraction));
        }
    }

    /** From 0 to 1. Those of the node's pods add up to 1 at most. */
    double shareOf(Pod pod) {
        double share = 0;
        for (Part part : parts)
            share += part.price * part.fraction.applyAsDouble(pod.spec().requests());
        return share;
    }

    private static double ofAccelerators(Resources asked, Resources capacity, long accelerators) {
        double fraction = 0;
        for (var request : asked.amounts().entrySet()) {
            String resource = request.getKey();
            double amount = request.getValue();
            Matcher mig = MIG.matcher(resource);
            if (mig.matches()) fraction += amount * Integer.parseInt(mig.group(1)) / 7 / accelerators;
            else if (DeviceCounts.countsClass(resource, "gpu.nvidia.com")) fraction += amount / accelerators;
            else if (ACCELERATORS.contains(resource))
                fraction += amount / Math.max(accelerators, capacity.get(resource));
        }
        return fraction;
    }
}
