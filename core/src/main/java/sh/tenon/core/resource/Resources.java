package sh.tenon.core.resource;

import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.LongBinaryOperator;
import java.util.stream.Collectors;

/**
 * Amounts by Kubernetes resource name: millicores for {@code cpu}, whole units (bytes, devices, pods) for the rest.
 * Zero amounts are dropped, so equal resources are equal records. A difference may be negative.
 */
public record Resources(Map<String, Long> amounts) {
    public static final String CPU = "cpu";
    public static final String MEMORY = "memory";
    public static final String PODS = "pods";
    public static final String EPHEMERAL_STORAGE = "ephemeral-storage";
    public static final String NVIDIA_GPU = "nvidia.com/gpu";
    public static final String HUGE_PAGES = "hugepages-";
    /** Only in a pool's limits and usage. */
    public static final String NODES = "nodes";

    public static final long MIB = 1L << 20;
    public static final long GIB = 1L << 30;
    public static final Resources NONE = new Resources(Map.of());

    public Resources {
        var sorted = new TreeMap<>(amounts);
        sorted.values().removeIf(amount -> amount == 0);
        amounts = Collections.unmodifiableMap(sorted);
    }

    public static Resources of(long millicores, long memoryBytes, long pods) {
        return new Resources(Map.of(CPU, millicores, MEMORY, memoryBytes, PODS, pods));
    }

    public static <T> Resources sum(Collection<T> items, Function<T, Resources> of) {
        var total = new HashMap<String, Long>();
        items.forEach(
                item -> of.apply(item).amounts.forEach((name, amount) -> total.merge(name, amount, Resources::add)));
        return new Resources(total);
    }

    /** Whether a node has the resource only if something sets it up: a device plugin's, or a size of huge pages. */
    public static boolean extended(String name) {
        return name.contains("/") || name.startsWith(HUGE_PAGES);
    }

    public long get(String name) {
        return amounts.getOrDefault(name, 0L);
    }

    public long millicores() {
        return get(CPU);
    }

    public long memoryBytes() {
        return get(MEMORY);
    }

    public Resources with(String name, long amount) {
        var changed = new HashMap<>(amounts);
        changed.put(name, amount);
        return new Resources(changed);
    }

    /** The memory that is set aside as huge pages of any size, and that other pods cannot have. */
    public long hugePageBytes() {
        return amounts.entrySet().stream()
                .filter(entry -> entry.getKey().startsWith(HUGE_PAGES))
                .map(Map.Entry::getValue)
                .reduce(0L, Resources::add);
    }

    public Resources plus(Resources other) {
        if (amounts.isEmpty()) return other;
        return other.amounts.isEmpty() ? this : combine(other, Resources::add);
    }

    public Resources minus(Resources other) {
        return combine(other, (a, b) -> add(a, -b));
    }

    public Resources max(Resources other) {
        return combine(other, Math::max);
    }

    public Resources min(Resources other) {
        return combine(other, Math::min);
    }

    /** Whether every amount asked for here is there. As in kube-scheduler, what is not asked for is not looked at. */
    public boolean fitsIn(Resources room) {
        for (var entry : amounts.entrySet()) {
            if (entry.getValue() > room.get(entry.getKey())) return false;
        }
        return true;
    }

    @Override
    public String toString() {
        return amounts.entrySet().stream()
                .map(entry -> entry.getKey() + "=" + Quantity.format(entry.getKey(), entry.getValue()))
                .collect(Collectors.joining(", "));
    }

    private Resources combine(Resources other, LongBinaryOperator operator) {
        var result = new HashMap<String, Long>();
        amounts.forEach((name, amount) -> result.put(name, operator.applyAsLong(amount, other.get(name))));
        other.amounts.forEach((name, amount) -> result.putIfAbsent(name, operator.applyAsLong(0, amount)));
        return new Resources(result);
    }

    /** Saturates: a pod that asks for 7Ei twice must not wrap round to something that fits. */
    private static long add(long a, long b) {
        long sum = a + b;
        if (((a ^ sum) & (b ^ sum)) >= 0) return sum;
        return a < 0 ? -Long.MAX_VALUE : Long.MAX_VALUE;
    }
}
