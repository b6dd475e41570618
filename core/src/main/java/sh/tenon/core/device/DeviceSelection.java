package sh.tenon.core.device;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;

/** The devices that a request can use: those that pass the selectors of its class and its own, for one of its alternatives. */
final class DeviceSelection {
    /** For reasons: {@code of class gpu.nvidia.com}. Requests with the same name select the same devices. */
    final String name;

    private final List<List<DeviceSelector>> alternatives;
    private final Map<Device, Verdict> verdicts = new HashMap<>();

    /** @param passed the alternatives that the device meets */
    private record Verdict(BitSet passed, @Nullable String error) {}

    DeviceSelection(DeviceObjects.Request request, Map<String, List<DeviceSelector>> classes) {
        name = nameOf(request);
        alternatives = request.alternatives().stream()
                .map(alternative -> Stream.concat(
                                requireNonNull(classes.get(alternative.deviceClass())).stream(),
                                alternative.selectors().stream())
                        .toList())
                .toList();
    }

    static String nameOf(DeviceObjects.Request request) {
        String classes = request.alternatives().stream()
                .map(DeviceObjects.Alternative::deviceClass)
                .distinct()
                .collect(Collectors.joining(" or ", "of class ", ""));
        return request.alternatives().stream()
                        .allMatch(alternative -> alternative.selectors().isEmpty())
                ? classes
                : "%s that its selectors match (%s)"
                        .formatted(classes, Digest.of(request.alternatives().toString(), 8));
    }

    boolean matches(Device device) {
        return !verdict(device).passed().isEmpty();
    }

    /** Why a selector fails for the device, if one does. */
    Optional<String> error(Device device) {
        return Optional.ofNullable(verdict(device).error());
    }

    /** How many of a node's devices can be counted on. None can if a selector fails, since kube-scheduler then gives up. */
    long countAmong(List<Device> devices) {
        long[] counts = new long[alternatives.size()];
        for (Device device : devices) {
            Verdict verdict = verdict(device);
            if (verdict.error() != null) return 0;
            if (!device.partitioned()) verdict.passed().stream().forEach(alternative -> counts[alternative]++);
        }
        return Arrays.stream(counts).max().orElse(0);
    }

    private Verdict verdict(Device device) {
        return verdicts.computeIfAbsent(device, unused -> {
            var passed = new BitSet();
            try {
                for (int at = 0; at < alternatives.size(); at++)
                    passed.set(at, alternatives.get(at).stream().allMatch(selector -> selector.matches(device)));
            } catch (IllegalArgumentException failure) {
                return new Verdict(passed, String.valueOf(failure.getMessage()));
            }
            return new Verdict(passed, null);
        });
    }
}
