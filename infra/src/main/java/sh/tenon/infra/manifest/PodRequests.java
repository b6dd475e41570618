package sh.tenon.infra.manifest;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.resource.Resources;
import tools.jackson.databind.JsonNode;

/** What a pod takes from its node, counted as kube-scheduler counts it after the API server's defaulting. */
final class PodRequests {
    private static final List<String> RESOURCE_FIELDS = List.of("requests", "limits", "claims");
    private static final List<String> NATIVE = List.of(Resources.CPU, Resources.MEMORY, Resources.EPHEMERAL_STORAGE);
    private static final Resources SLOT = Resources.of(0, 0, 1);

    /** Most containers of a cluster ask for one of a few things, and comparing JSON is far quicker than parsing it. */
    private final Map<JsonNode, Resources> seen = new HashMap<>();

    static boolean isSidecar(Field initContainer) {
        return initContainer.get("restartPolicy").text("").equals("Always");
    }

    /**
     * Sidecars run from their turn among the init containers to the end, so the pod needs the most of: each init container
     * with the sidecars before it, and the containers with all sidecars.
     */
    Resources of(Field spec, Field status) {
        Resources sidecars = Resources.NONE;
        Resources starting = Resources.NONE;
        for (Field container : spec.get("initContainers").items()) {
            Resources own = ofContainer(container, status.get("initContainerStatuses"), status);
            if (isSidecar(container)) sidecars = sidecars.plus(own);
            else starting = starting.max(sidecars.plus(own));
        }
        Resources total = sidecars;
        for (Field container : spec.get("containers").items()) {
            total = total.plus(ofContainer(container, status.get("containerStatuses"), status));
        }
        if (!starting.amounts().isEmpty()) total = total.max(starting);
        if (spec.get("resources").isSet()) total = withPodLevel(total, spec.get("resources"));
        if (spec.get("overhead").isSet())
            total = total.plus(new Resources(spec.get("overhead").quantities()));
        return total.max(SLOT);
    }

    /** While a container is resized in place it holds the larger of the two sizes, unless the new one was refused. */
    private Resources ofContainer(Field container, Field statuses, Field podStatus) {
        Resources wanted = ofResources(container.get("resources"));
        for (Field status : statuses.items()) {
            if (!status.get("name").json().equals(container.get("name").json())
                    || !status.get("resources").isSet()) continue;
            Resources held = ofResources(status.get("resources"));
            if (held.equals(wanted)) return wanted;
            held = held.max(new Resources(status.get("allocatedResources").quantities()));
            boolean refused = podStatus.get("conditions").items().stream()
                    .anyMatch(condition -> condition.get("type").text("").equals("PodResizePending")
                            && condition.get("reason").text("").equals("Infeasible"));
            return refused ? held : held.max(wanted);
        }
        return wanted;
    }

    /** A limit without a request is also the request. */
    private Resources ofResources(Field resources) {
        Resources known = seen.get(resources.json());
        if (known != null) return known;
        int complaints = resources.report().complaints();
        resources.expectOnly(RESOURCE_FIELDS);
        var amounts = new HashMap<>(amounts(resources.get("limits")));
        amounts.putAll(amounts(resources.get("requests")));
        var requests = new Resources(amounts);
        if (resources.report().inCluster() && complaints == resources.report().complaints())
            seen.put(resources.json(), requests);
        return requests;
    }

    /** A pod-level request replaces the containers'; a pod-level limit stands in only where no container asks. */
    private static Resources withPodLevel(Resources containers, Field podLevel) {
        podLevel.expectOnly(RESOURCE_FIELDS);
        var amounts = new HashMap<>(containers.amounts());
        amounts(podLevel.get("limits")).forEach((resource, limit) -> {
            if (resource.startsWith("hugepages-") || !amounts.containsKey(resource)) amounts.put(resource, limit);
        });
        amounts.putAll(amounts(podLevel.get("requests")));
        return new Resources(amounts);
    }

    private static Map<String, Long> amounts(Field field) {
        Map<String, Long> amounts = field.quantities();
        if (field.report().inCluster()) return amounts;
        for (String resource : amounts.keySet()) {
            if (!NATIVE.contains(resource) && !resource.contains("/") && !resource.startsWith("hugepages-")) {
                field.get(resource)
                        .error("is no resource; use cpu, memory, ephemeral-storage or a name such as nvidia.com/gpu"
                                + Spelling.hint(resource, NATIVE));
            }
        }
        if (field.get(Resources.MEMORY).text("").endsWith("m")) {
            field.get(Resources.MEMORY).warn("is in thousandths of a byte; did you mean Mi?");
        }
        return amounts;
    }
}
