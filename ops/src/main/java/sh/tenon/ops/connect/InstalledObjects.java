package sh.tenon.ops.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import sh.tenon.core.Digest;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.karpenter.Crds;
import sh.tenon.infra.manifest.yaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The manifests that {@code tenon connect} applies to a cluster, each labelled as managed by Tenon, and the checks that
 * tell Tenon's own CRDs from Karpenter's.
 */
public final class InstalledObjects {
    private static final String MANAGED_BY = "app.kubernetes.io/managed-by";
    /** On a CRD that Tenon installed: a digest of its spec as generated, since the API server adds defaults to it. */
    private static final String DIGEST = "tenon.sh/digest";

    private InstalledObjects() {}

    public static List<ObjectNode> crds() {
        return Crds.all().stream()
                .map(crd -> {
                    ObjectNode copy = marked(crd.deepCopy());
                    copy.withObject("/metadata/annotations")
                            .put(DIGEST, Digest.of(crd.path("spec").toString(), 16));
                    return copy;
                })
                .toList();
    }

    /** Whether Tenon installed this CRD, and nobody has replaced it since. */
    public static boolean isOwn(CustomResourceDefinition crd) {
        return !digest(crd).isEmpty()
                && !crd.getMetadata().getAnnotations().containsKey("controller-gen.kubebuilder.io/version");
    }

    /** What to do about a CRD that is being deleted; empty if it is not. Karpenter's finalizers outlive its controller. */
    public static Optional<String> whileTerminating(CustomResourceDefinition crd) {
        if (!crd.isMarkedForDeletion()) return Optional.empty();
        return Optional.of(
                "Save what `kubectl get %s -o yaml` prints, remove those objects' finalizers so that the CRD goes, and run `tenon connect`. %s"
                        .formatted(crd.getMetadata().getName(), ClusterSession.APPLY_POOLS_AGAIN));
    }

    /** The API version that Tenon reads the kind in. */
    public static String version(JsonNode wanted) {
        return wanted.at("/spec/versions/0/name").asString();
    }

    public static boolean serves(CustomResourceDefinition held, String wanted) {
        return held.getSpec().getVersions().stream()
                .anyMatch(version -> version.getName().equals(wanted) && version.getServed());
    }

    /** Without the other CRDs Tenon only has no NodeClaim objects, overlays or buffers. */
    public static boolean isEssential(JsonNode crd) {
        return Set.of(KarpenterResources.POOL, KarpenterResources.CLASS)
                .contains(crd.at("/spec/names/kind").asString());
    }

    /** Whether the cluster's CRD is the one that this version of Tenon would install. */
    public static boolean isCurrent(CustomResourceDefinition held, JsonNode wanted) {
        return digest(held)
                .equals(wanted.at("/metadata/annotations").path(DIGEST).asString());
    }

    /** The cluster's CRD of the same name as this one. */
    public static Optional<CustomResourceDefinition> findCrd(TypedClient kubernetes, JsonNode crd) {
        return kubernetes.find(client ->
                client.apiextensions().v1().customResourceDefinitions().withName(name(crd)));
    }

    private static String digest(CustomResourceDefinition crd) {
        return crd.getMetadata().getAnnotations().getOrDefault(DIGEST, "");
    }

    public static String name(JsonNode object) {
        return object.at("/metadata/name").asString();
    }

    static List<ObjectNode> resource(String file) {
        try (InputStream in = requireNonNull(InstalledObjects.class.getResourceAsStream(file))) {
            return Yaml.parse(new String(in.readAllBytes(), UTF_8)).stream()
                    .map(object -> marked((ObjectNode) object))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ObjectNode marked(ObjectNode object) {
        object.withObject("/metadata/labels").put(MANAGED_BY, "tenon");
        return object;
    }
}
