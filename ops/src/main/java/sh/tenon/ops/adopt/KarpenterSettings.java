package sh.tenon.ops.adopt;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapKeySelector;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvFromSource;
import io.fabric8.kubernetes.api.model.EnvVar;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import sh.tenon.ops.connect.KarpenterDetector;
import sh.tenon.ops.connect.TypedClient;

/**
 * The settings of Karpenter's controller, from its Deployment.
 *
 * @param variables by the name of the environment variable, whether it is set that way or by its flag
 */
record KarpenterSettings(Map<String, String> variables) {
    /** Empty if the cluster has no such Deployment. */
    static Optional<KarpenterSettings> read(TypedClient kubernetes) {
        return KarpenterDetector.deployments(kubernetes).stream().findFirst().map(deployment -> {
            List<Container> containers =
                    deployment.getSpec().getTemplate().getSpec().getContainers();
            Container controller = containers.stream()
                    .filter(container -> container.getName().equals("controller"))
                    .findFirst()
                    .orElse(containers.get(0));
            return of(
                    controller,
                    name -> kubernetes
                            .<ConfigMap>find(client -> client.configMaps()
                                    .inNamespace(deployment.getMetadata().getNamespace())
                                    .withName(name))
                            .map(ConfigMap::getData)
                            .orElse(Map.of()));
        });
    }

    /** A flag beats a variable, and a variable beats a whole ConfigMap. */
    static KarpenterSettings of(Container controller, Function<String, Map<String, String>> configMap) {
        var variables = new TreeMap<String, String>();
        for (EnvFromSource source : controller.getEnvFrom()) {
            if (source.getConfigMapRef() != null)
                configMap
                        .apply(source.getConfigMapRef().getName())
                        .forEach(
                                (key, value) -> variables.put(requireNonNullElse(source.getPrefix(), "") + key, value));
        }
        for (EnvVar variable : controller.getEnv()) {
            ConfigMapKeySelector key = variable.getValueFrom() == null
                    ? null
                    : variable.getValueFrom().getConfigMapKeyRef();
            String value = key == null
                    ? variable.getValue()
                    : configMap.apply(key.getName()).get(key.getKey());
            if (value != null) variables.put(variable.getName(), value);
        }
        String flag = "";
        for (String argument : Stream.concat(controller.getCommand().stream(), controller.getArgs().stream())
                .toList()) {
            if (argument.startsWith("-")) {
                String[] parts = argument.replaceFirst("^--?", "").split("=", 2);
                flag = parts[0].toUpperCase(Locale.ROOT).replace('-', '_');
                variables.put(flag, parts.length == 2 ? parts[1] : "true");
            } else if (!flag.isEmpty()) {
                variables.put(flag, argument);
            }
        }
        return new KarpenterSettings(variables);
    }

    String get(String variable, String fallback) {
        return variables.getOrDefault(variable, "").isBlank()
                ? fallback
                : variables.getOrDefault(variable, "").strip();
    }

    /** The feature gates that are on, the core's and the AWS provider's. Only {@code ReservedCapacity} is on by default. */
    Set<String> gates() {
        var on = new TreeSet<>(Set.of("ReservedCapacity"));
        for (String entry : (get("FEATURE_GATES", "") + "," + get("AWS_FEATURE_GATES", "")).split(",", -1)) {
            String[] parts = entry.split("=", 2);
            if (parts.length < 2) continue;
            if (parts[1].strip().matches("(?i)1|t|true")) on.add(parts[0].strip());
            else on.remove(parts[0].strip());
        }
        return on;
    }
}
