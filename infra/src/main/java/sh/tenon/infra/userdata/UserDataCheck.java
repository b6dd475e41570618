package sh.tenon.infra.userdata;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.nodeclass.IgnoredSettings;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import tools.jackson.databind.JsonNode;

/** Checks a class's own user data against its AMI family, before any node is launched with it. */
public final class UserDataCheck {
    /** The lengths of a real cluster's endpoint and certificate authority. */
    private static final int ENDPOINT_CHARS = 72;

    private static final int AUTHORITY_CHARS = 1476;
    private static final int USUAL_MAX_PODS = 110;

    /** Of the labels under {@code kubernetes.io} and {@code k8s.io}, a kubelet sets only these on its node. */
    private static final Pattern OPEN_TO_KUBELETS = Pattern.compile(
            "(.*\\.)?(node|kubelet)\\.kubernetes\\.io/.*|(beta\\.)?kubernetes\\.io/(arch|os)|kubernetes\\.io/hostname"
                    + "|beta\\.kubernetes\\.io/instance-type|(topology|failure-domain\\.beta)\\.kubernetes\\.io/(zone|region)");

    private UserDataCheck() {}

    /** What in it cannot work on a node, in a cluster of the usual measurements. */
    public static Optional<String> fault(NodeClass spec, @Nullable NodePool pool) {
        return joined(problems(sized(spec), pool), level -> level != UserDataProblem.Level.WARNING);
    }

    /** Why no node could be launched with it, or none could join. Without a pool, only what every pool adds is counted. */
    public static Optional<String> fault(UserData userData, @Nullable NodePool pool) {
        return joined(problems(userData, pool), level -> level == UserDataProblem.Level.FATAL);
    }

    /** {@link IgnoredSettings#fields}, and the settings inside the user data that have no effect, or cannot work. */
    public static List<String> ineffective(NodeClass spec) {
        var notes = new ArrayList<>(IgnoredSettings.fields(spec));
        problems(sized(spec), null).stream()
                .filter(problem -> problem.level() != UserDataProblem.Level.FATAL)
                .forEach(problem -> notes.add("spec.userData: " + problem.message()));
        return notes;
    }

    static List<UserDataProblem> refusedLabels(Stream<String> keys) {
        return keys.filter(key -> key.matches("(.*\\.)?(kubernetes|k8s)\\.io/.*")
                        && !OPEN_TO_KUBELETS.matcher(key).matches())
                .map(key -> UserDataProblem.error(
                        "a kubelet that is given the label %s refuses to start; move it to the pool's template"
                                .formatted(key)))
                .toList();
    }

    private static UserData sized(NodeClass spec) {
        ClusterAccess sample = ClusterAccess.placeholder(spec);
        var sized = new ClusterAccess(
                sample.name(), "x".repeat(ENDPOINT_CHARS), "x".repeat(AUTHORITY_CHARS), sample.serviceCidr());
        return new UserData(spec, sized, null);
    }

    private static List<UserDataProblem> problems(UserData userData, @Nullable NodePool pool) {
        NodeClass spec = userData.spec();
        if (spec.launchTemplate() != null) return List.of();
        NodePool any = pool != null
                ? pool
                : NodePool.builder("p", NodeTemplate.of(spec.name())).build();
        try {
            String rendered = userData.render(UserData.bootOf(any, CapacityType.ON_DEMAND), USUAL_MAX_PODS, "");
            return switch (spec.family()) {
                case AL2, AL2023 -> AmazonLinuxCheck.of(spec.family(), rendered);
                case BOTTLEROCKET -> ofBottlerocket(Bootstrap.ownText(spec));
                case WINDOWS_2019, WINDOWS_2022, WINDOWS_2025 -> ofWindows(UserDataFormat.of(Bootstrap.ownText(spec)));
                case CUSTOM -> List.of();
            };
        } catch (IllegalArgumentException e) {
            return List.of(new UserDataProblem(UserDataProblem.Level.FATAL, String.valueOf(e.getMessage())));
        }
    }

    /** A short script can be valid TOML: comments and assignments. */
    private static List<UserDataProblem> ofBottlerocket(String own) {
        UserDataFormat format = UserDataFormat.of(own);
        if (format == UserDataFormat.SHELL || format == UserDataFormat.CLOUD_CONFIG)
            return List.of(format.givenTo("Bottlerocket", "TOML"));
        JsonNode root = Toml.read(own);
        var problems =
                new ArrayList<>(refusedLabels(root.at("/settings/kubernetes/node-labels").propertyNames().stream()));
        root.propertyNames().stream()
                .filter(key -> !key.equals("settings"))
                .forEach(key -> problems.add(UserDataProblem.error(
                        "Bottlerocket takes nothing outside settings; write %s as settings.%1$s".formatted(key))));
        problems.addAll(ofGpuSharing(root.at("/settings/kubelet-device-plugins/nvidia")));
        for (String key : Bottlerocket.droppedKeys(own)) {
            problems.add(UserDataProblem.warning("settings.kubernetes." + key + " has no effect: "
                    + switch (key) {
                        case "node-taints" -> "taints come from the pool";
                        case "max-pods" -> "set spec.kubelet.maxPods";
                        case "cluster-dns-ip" -> "set spec.kubelet.clusterDNS";
                        default -> "it is not a key that Tenon passes on";
                    }));
        }
        return problems;
    }

    /** Only warnings, since a later Bottlerocket may know more. */
    private static List<UserDataProblem> ofGpuSharing(JsonNode nvidia) {
        return Stream.concat(
                        unknown(
                                "device-sharing-strategy",
                                Stream.of(nvidia.path("device-sharing-strategy").asString("none")),
                                List.of("none", "time-slicing", "mps")),
                        unknown(
                                "time-slicing",
                                nvidia.path("time-slicing").propertyNames().stream(),
                                List.of("replicas", "rename-by-default", "fail-requests-greater-than-one")))
                .toList();
    }

    private static Stream<UserDataProblem> unknown(String setting, Stream<String> found, List<String> known) {
        return found.filter(word -> !known.contains(word))
                .map(word -> UserDataProblem.warning(
                        "settings.kubelet-device-plugins.nvidia.%s has %s, which is none of %s; Bottlerocket does not start with a setting that it does not know"
                                .formatted(setting, word, String.join(", ", known))));
    }

    private static List<UserDataProblem> ofWindows(UserDataFormat format) {
        return switch (format) {
            case POWERSHELL, COMMENTS_ONLY, UNKNOWN -> List.of();
            default -> List.of(format.givenTo("Windows", "PowerShell"));
        };
    }

    private static Optional<String> joined(List<UserDataProblem> problems, Predicate<UserDataProblem.Level> counts) {
        return problems.stream()
                .filter(problem -> counts.test(problem.level()))
                .map(UserDataProblem::message)
                .distinct()
                .reduce((first, second) -> first + ". Also, " + second);
    }
}
