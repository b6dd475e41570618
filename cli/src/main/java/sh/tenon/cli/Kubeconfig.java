package sh.tenon.cli;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Config;
import io.fabric8.kubernetes.api.model.NamedCluster;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.infra.kubernetes.KubeApi;

/** One context of kubectl's configuration. Reading it runs none of its credential plugins. */
record Kubeconfig(List<Config> files, String context) {
    /** How {@code aws eks update-kubeconfig} and eksctl name a cluster. */
    private static final Pattern EKS_NAME =
            Pattern.compile("arn:[^:]+:eks:([^:]+):(\\d+):cluster/(.+)|([^.]+)\\.([^.]+)\\.eksctl\\.io");

    /** @param account null where the context does not say */
    record EksCluster(String name, String region, @Nullable String account) {}

    /** @param context null for the current one, which need not exist */
    static Kubeconfig read(Map<String, String> environment, @Nullable String context) {
        String paths = environment.getOrDefault("KUBECONFIG", "");
        if (paths.isEmpty() && environment.containsKey("HOME"))
            paths = Path.of(environment.get("HOME"), ".kube", "config").toString();
        List<Config> files = Stream.of(paths.split(File.pathSeparator))
                .map(File::new)
                .filter(file -> file.isFile() && file.length() > 0)
                .map(Kubeconfig::parse)
                .toList();
        String current = files.stream()
                .map(Config::getCurrentContext)
                .filter(name -> name != null && !name.isEmpty())
                .findFirst()
                .orElse("");
        var read = new Kubeconfig(files, requireNonNullElse(context, current));
        if (context != null && read.cluster().isEmpty())
            throw new Failure("the kubeconfig has no context named " + context);
        return read;
    }

    /** The EKS cluster that the context names, if it names one. */
    Optional<EksCluster> eksCluster() {
        return cluster()
                .map(cluster -> EKS_NAME.matcher(cluster.getName()))
                .filter(Matcher::matches)
                .map(name -> name.group(1) != null
                        ? new EksCluster(name.group(3), name.group(1), name.group(2))
                        : new EksCluster(name.group(4), name.group(5), null));
    }

    /** Whether the context leads to this API server, directly or through a tunnel. */
    boolean reaches(KubeApi.Endpoint endpoint) {
        return cluster()
                .map(NamedCluster::getCluster)
                .filter(cluster -> endpoint.url().equalsIgnoreCase(cluster.getServer())
                        || endpoint.certificateAuthority().equals(cluster.getCertificateAuthorityData()))
                .isPresent();
    }

    io.fabric8.kubernetes.client.Config config() {
        var config = io.fabric8.kubernetes.client.Config.empty();
        KubeConfigUtils.merge(config, context, files.toArray(Config[]::new));
        return config;
    }

    private Optional<NamedCluster> cluster() {
        return files.stream()
                .flatMap(file -> Stream.ofNullable(file.getContexts()).flatMap(List::stream))
                .filter(named -> context.equals(named.getName()))
                .map(NamedContext::getContext)
                .filter(Objects::nonNull)
                .findFirst()
                .flatMap(found -> files.stream()
                        .flatMap(file -> Stream.ofNullable(file.getClusters()).flatMap(List::stream))
                        .filter(named ->
                                named.getName() != null && named.getName().equals(found.getCluster()))
                        .findFirst());
    }

    private static Config parse(File file) {
        try {
            return requireNonNullElse(KubeConfigUtils.parseConfig(file), new Config());
        } catch (RuntimeException e) {
            // The parser's own message may quote a line that holds a credential.
            throw new Failure(file + " is not a valid kubeconfig; `kubectl config view` shows where", e);
        }
    }
}
