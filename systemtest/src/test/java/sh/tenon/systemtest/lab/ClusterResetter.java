package sh.tenon.systemtest.lab;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.infra.kubernetes.ApiResponse;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.lab.local.support.Await;
import sh.tenon.lab.local.support.Json;
import tools.jackson.databind.JsonNode;

/** Returns a cluster to an earlier state by deleting what has been added since, without waiting for any controller. */
final class ClusterResetter {
    private static final String CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

    /** In an order that removes what blocks or re-creates objects before the objects themselves. */
    private static final List<String> KINDS = List.of(
            "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
            "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
            "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
            "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
            "/api/v1/resourcequotas",
            "/api/v1/limitranges",
            "/apis/autoscaling/v2/horizontalpodautoscalers",
            "/apis/batch/v1/cronjobs",
            "/apis/batch/v1/jobs",
            "/apis/apps/v1/deployments",
            "/apis/apps/v1/replicasets",
            "/apis/apps/v1/statefulsets",
            "/apis/apps/v1/daemonsets",
            "/apis/policy/v1/poddisruptionbudgets",
            "/api/v1/nodes",
            "/api/v1/pods",
            "/apis/resource.k8s.io/v1/resourceclaims",
            "/apis/resource.k8s.io/v1/resourceclaimtemplates",
            "/apis/resource.k8s.io/v1/resourceslices",
            "/apis/resource.k8s.io/v1/deviceclasses",
            "/api/v1/persistentvolumeclaims",
            "/api/v1/persistentvolumes",
            "/apis/storage.k8s.io/v1/volumeattachments",
            "/apis/storage.k8s.io/v1/csinodes",
            "/apis/storage.k8s.io/v1/csidrivers",
            "/apis/storage.k8s.io/v1/storageclasses",
            "/apis/scheduling.k8s.io/v1/priorityclasses",
            "/apis/coordination.k8s.io/v1/leases",
            "/api/v1/services",
            "/api/v1/serviceaccounts",
            "/api/v1/configmaps",
            "/api/v1/secrets",
            "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
            "/apis/rbac.authorization.k8s.io/v1/clusterroles",
            "/api/v1/events",
            "/api/v1/podtemplates",
            CRDS,
            "/api/v1/namespaces");

    /** Numerous, and never among those kept, so that a namespace's worth can go in one call. */
    private static final Set<String> IN_BULK = Set.of("/api/v1/pods", "/api/v1/events");

    /** The API server and the controllers make these at any time, and again if they are deleted. */
    private static final Pattern KUBERNETES_OWN =
            Pattern.compile(".*/(kube-system/(leases/apiserver-|configmaps/(extension-|kube-)apiserver-).*"
                    + "|serviceaccounts/default|configmaps/kube-root-ca.crt)");

    private record Item(String kind, JsonNode metadata) {
        String text(String field) {
            return Json.text(metadata, "/" + field);
        }

        /** Changes with what users write, and not with the status. */
        String identity() {
            return text("uid") + "@" + text(metadata.has("generation") ? "generation" : "resourceVersion");
        }

        String collection() {
            return text("namespace").isEmpty()
                    ? kind
                    : kind.replaceFirst("/([^/]+)$", "/namespaces/" + text("namespace") + "/$1");
        }

        String path() {
            return collection() + "/" + text("name");
        }
    }

    private final KubeApi api;
    private final KubernetesClient client;
    private final Set<String> builtIn;
    private Set<String> installed = Set.of();

    /** What the cluster holds now is Kubernetes's own, and is never touched. */
    ClusterResetter(KubeApi api, KubernetesClient client) {
        this.client = client;
        this.api = api;
        builtIn =
                KINDS.stream().flatMap(this::list).map(item -> item.text("uid")).collect(Collectors.toSet());
    }

    /** What the cluster holds now is kept, for as long as it stays unchanged. */
    void keepInstalled() {
        installed = KINDS.stream()
                .filter(kind -> !IN_BULK.contains(kind))
                .flatMap(this::added)
                .map(Item::identity)
                .collect(Collectors.toSet());
    }

    void forgetInstalled() {
        installed = Set.of();
    }

    /** Whether all that was installed is still there. */
    boolean sweep() {
        Set<String> found = new HashSet<>();
        Await.until("the cluster to be empty", () -> {
            found.clear();
            var kinds = new ArrayList<>(KINDS);
            kinds.addAll(kinds.indexOf("/api/v1/nodes") + 1, customKinds());
            boolean clean = true;
            for (String kind : kinds) {
                List<Item> items = added(kind).toList();
                items.forEach(item -> found.add(item.identity()));
                List<Item> unwanted = items.stream()
                        .filter(item -> !installed.contains(item.identity()))
                        .toList();
                remove(unwanted);
                clean &= unwanted.isEmpty() || kind.equals("/api/v1/events");
            }
            return clean;
        });
        return !installed.isEmpty() && found.containsAll(installed);
    }

    private List<String> customKinds() {
        return api.list(CRDS).stream()
                .map(crd -> "/apis/%s/%s/%s"
                        .formatted(
                                Json.text(crd, "/spec/group"),
                                Json.text(crd, "/spec/versions/0/name"),
                                Json.text(crd, "/spec/names/plural")))
                .toList();
    }

    private Stream<Item> list(String kind) {
        return api.find(kind).stream()
                .flatMap(list -> list.path("items").valueStream())
                .map(object -> new Item(kind, object.path("metadata")));
    }

    private Stream<Item> added(String kind) {
        return list(kind)
                .filter(item -> !builtIn.contains(item.text("uid")))
                .filter(item -> !KUBERNETES_OWN.matcher(item.path()).matches());
    }

    private void remove(List<Item> items) {
        for (Item item : items) {
            if (item.metadata().has("finalizers") && !item.kind().equals(CRDS)) {
                tolerateRaces(api.merge(item.path(), Json.of("metadata", Json.of("finalizers", List.of()))));
            }
        }
        items.stream()
                .map(item -> IN_BULK.contains(item.kind()) ? item.collection() : item.path())
                .distinct()
                .forEach(path -> tolerateRaces(api.delete(path, Json.of("gracePeriodSeconds", 0))));
        for (Item item : items) {
            if (item.kind().equals("/api/v1/namespaces") && item.metadata().has("deletionTimestamp")) {
                finalizeNamespace(item);
            }
        }
    }

    private void finalizeNamespace(Item namespace) {
        try {
            client.raw(
                    namespace.path() + "/finalize",
                    "PUT",
                    Json.of("metadata", Json.of("name", namespace.text("name"))).toString());
        } catch (KubernetesClientException e) {
            if (e.getCode() != 404 && e.getCode() != 409) throw e;
        }
    }

    private static void tolerateRaces(ApiResponse response) {
        if (!response.notFound() && !response.conflict()) response.orThrow();
    }
}
