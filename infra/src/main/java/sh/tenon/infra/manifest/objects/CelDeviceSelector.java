package sh.tenon.infra.manifest.objects;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.cel.common.CelValidationException;
import dev.cel.runtime.CelEvaluationException;
import dev.cel.runtime.CelRuntime;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.device.Device;
import sh.tenon.core.device.DeviceSelector;

/** A device selector, which sees {@code device.driver}, {@code device.attributes} and {@code device.capacity} as in Kubernetes. */
record CelDeviceSelector(String expression) implements DeviceSelector {
    /** One of the two is null. */
    private record Compiled(
            CelRuntime.@Nullable Program program, @Nullable String fault) {}

    private static final LoadingCache<String, Compiled> COMPILED =
            Caffeine.newBuilder().maximumSize(1_000).executor(Runnable::run).build(CelDeviceSelector::compile);

    private static final Pattern INDEXED = Pattern.compile("\\[\\s*[\"']([\\w.-]+)[\"']\\s*]");

    /** Why it does not compile, if it does not. */
    Optional<String> fault() {
        return Optional.ofNullable(COMPILED.get(expression).fault());
    }

    @Override
    public boolean matches(Device device) {
        Compiled compiled = COMPILED.get(expression);
        if (compiled.program() == null) throw new IllegalArgumentException(compiled.fault());
        try {
            Object result = compiled.program()
                    .eval(Map.of(
                            "device",
                            Map.of(
                                    "driver", device.driver(),
                                    "attributes", byDomain(device, device.attributes(), CelDeviceSelector::value),
                                    "capacity", byDomain(device, device.capacity(), KubernetesCel::quantity))));
            if (result instanceof Boolean matches) return matches;
            throw new IllegalArgumentException("it gives neither true nor false");
        } catch (CelEvaluationException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    /** Any domain can be looked up, so each that the expression might name is there, if only as an empty one. */
    private <T> Map<String, Map<String, Object>> byDomain(
            Device device, Map<String, T> values, Function<T, Object> convert) {
        var domains = new HashMap<String, Map<String, Object>>();
        values.forEach((name, value) -> {
            int slash = name.indexOf('/');
            domains.computeIfAbsent(slash < 0 ? device.driver() : name.substring(0, slash), domain -> new HashMap<>())
                    .put(name.substring(slash + 1), convert.apply(value));
        });
        INDEXED.matcher(expression).results().forEach(match -> domains.putIfAbsent(match.group(1), Map.of()));
        domains.putIfAbsent(device.driver(), Map.of());
        return domains;
    }

    private static Object value(Device.Attribute attribute) {
        return switch (attribute.type()) {
            case "int" -> Long.valueOf(attribute.value());
            case "bool" -> Boolean.valueOf(attribute.value());
            case "version" -> KubernetesCel.semver(attribute.value());
            default -> attribute.value();
        };
    }

    private static Compiled compile(String expression) {
        try {
            return new Compiled(
                    KubernetesCel.CEL.createProgram(
                            KubernetesCel.CEL.compile(expression).getAst()),
                    null);
        } catch (CelValidationException e) {
            return new Compiled(null, e.getErrors().get(0).getMessage());
        } catch (CelEvaluationException e) {
            return new Compiled(null, String.valueOf(e.getMessage()));
        }
    }
}
