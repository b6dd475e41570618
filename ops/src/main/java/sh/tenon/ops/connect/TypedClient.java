package sh.tenon.ops.connect;

import static java.net.HttpURLConnection.HTTP_CONFLICT;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.Nulls;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.kubernetes.ApiResponse;
import sh.tenon.infra.kubernetes.KubeApi;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * fabric8's typed client for one cluster, as the operator's commands use it. It signs in at the first call, and turns
 * the library's exceptions into {@link PortFailure}s, which say what kind of failure it was and how to put it right.
 */
public final class TypedClient implements AutoCloseable {
    public static final ResourceDefinitionContext POOLS = karpenter("karpenter.sh", "NodePool", "nodepools");
    public static final ResourceDefinitionContext NODE_CLAIMS = karpenter("karpenter.sh", "NodeClaim", "nodeclaims");
    public static final ResourceDefinitionContext CLASSES =
            karpenter("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses");

    /** The API server writes some empty lists as null, such as the endpoints of a service that has none. */
    private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization(
            JsonMapper.builder()
                    .changeDefaultNullHandling(all -> all.withValueNulls(Nulls.SKIP))
                    .build(),
            true);

    private static final int MAX_CONFLICTS = 10;

    /** Longer than an admission webhook's default of 10 s, so that a dead one is reported as the refusal it is. */
    private static final int REQUEST_TIMEOUT_MILLIS = 12_000;

    private static final int CONNECT_TIMEOUT_MILLIS = 3_000;

    private final Supplier<KubeApi.SignIn> signIn;
    private @Nullable KubernetesClient client;

    public TypedClient(Supplier<KubeApi.SignIn> signIn) {
        this.signIn = signIn;
    }

    /** The object as JSON, which is what Tenon's readers take. */
    public static JsonNode tree(Object object) {
        return SERIALIZATION.convertValue(object, JsonNode.class);
    }

    public static <T> T typed(JsonNode object, Class<T> type) {
        return SERIALIZATION.convertValue(object, type);
    }

    /** The API server's own words, if the failure is its answer and not a broken connection. */
    public static String refusal(PortFailure failure) {
        if (failure.getCause() instanceof KubernetesClientException cause && cause.getStatus() != null)
            return String.valueOf(cause.getStatus().getMessage());
        throw failure;
    }

    public <T> T call(Function<KubernetesClient, T> call) {
        try {
            return call.apply(client());
        } catch (KubernetesClientException e) {
            throw failure(e);
        }
    }

    /** Empty if there is no such object. */
    public <T> Optional<T> find(Function<KubernetesClient, Resource<T>> object) {
        return call(client -> Optional.ofNullable(object.apply(client).get()));
    }

    /** Whether the cluster has the kind's CRD. */
    public boolean serves(ResourceDefinitionContext kind) {
        return find(client -> client.apiextensions()
                        .v1()
                        .customResourceDefinitions()
                        .withName(kind.getPlural() + "." + kind.getGroup()))
                .filter(crd -> InstalledObjects.serves(crd, kind.getVersion()))
                .isPresent();
    }

    /** The objects that have these labels; none if the cluster lacks the kind's CRD. */
    public List<GenericKubernetesResource> list(ResourceDefinitionContext kind, Map<String, String> labels) {
        return serves(kind)
                ? call(client -> client.genericKubernetesResources(kind)
                        .withLabels(labels)
                        .list()
                        .getItems())
                : List.of();
    }

    /** Reads the object, changes it and writes it back, again if another writer came between. False if it has gone. */
    public <T extends HasMetadata> boolean update(Function<KubernetesClient, Resource<T>> object, Consumer<T> change) {
        return call(client -> {
            for (int conflicts = 0; ; conflicts++) {
                T held = object.apply(client).get();
                if (held == null) return false;
                change.accept(held);
                try {
                    client.resource(held).update();
                    return true;
                } catch (KubernetesClientException e) {
                    if (e.getCode() == HTTP_NOT_FOUND) return false;
                    if (e.getCode() != HTTP_CONFLICT || conflicts == MAX_CONFLICTS) throw e;
                }
            }
        });
    }

    /** Server-side apply: fields that Tenon set earlier and no longer names are removed. */
    public void apply(JsonNode manifest) {
        call(client -> client.resource(manifest.toString())
                .fieldManager("tenon")
                .forceConflicts()
                .serverSideApply());
    }

    /** One that has already gone is no error. */
    public void delete(JsonNode manifest) {
        call(client -> client.resource(manifest.toString()).delete());
    }

    @Override
    public synchronized void close() {
        if (client != null) client.close();
    }

    private synchronized KubernetesClient client() {
        if (client == null) {
            KubeApi.SignIn found = signIn.get();
            Config config = new ConfigBuilder(found.config())
                    .withConnectionTimeout(CONNECT_TIMEOUT_MILLIS)
                    .withRequestTimeout(REQUEST_TIMEOUT_MILLIS)
                    .withRequestRetryBackoffLimit(1)
                    .withUserAgent("tenon")
                    .build();
            if (found.token() != null) config.setOauthTokenProvider(found.token()::get);
            client = new KubernetesClientBuilder()
                    .withConfig(config)
                    .withKubernetesSerialization(SERIALIZATION)
                    .build();
        }
        return client;
    }

    private static PortFailure failure(KubernetesClientException e) {
        String what = requireNonNullElse(e.getResourcePlural(), "API");
        if (e.getStatus() != null)
            return ApiResponse.failure(
                    what, e.getCode(), String.valueOf(e.getStatus().getMessage()), e);
        Throwable root = e;
        while (root.getCause() != null && !(root instanceof PortFailure)) root = root.getCause();
        return root instanceof PortFailure noToken
                ? noToken
                : new PortFailure(PortFailure.Kind.UNREACHABLE, "Kubernetes %s: %s".formatted(what, root), e);
    }

    private static ResourceDefinitionContext karpenter(String group, String kind, String plural) {
        return new ResourceDefinitionContext.Builder()
                .withGroup(group)
                .withVersion("v1")
                .withKind(kind)
                .withPlural(plural)
                .withNamespaced(false)
                .build();
    }
}
