package sh.tenon.ops.doctor;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.PortFailure;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.InstalledObjects;
import sh.tenon.ops.connect.KarpenterDetector;
import sh.tenon.ops.connect.Rbac;
import sh.tenon.ops.connect.TypedClient;
import tools.jackson.databind.JsonNode;

/**
 * The checks of {@code tenon doctor} that look inside the cluster: RBAC, CRDs, a competing Karpenter, and webhooks that
 * would block the first node.
 */
record ClusterChecks(ClusterSession session) {

    private static final int MAX_NAMED = 6;

    List<DoctorFinding> apiServer() {
        try {
            session.kubernetes().call(KubernetesClient::getAPIVersions);
            return List.of();
        } catch (PortFailure e) {
            return List.of(
                    DoctorFinding.failure(
                            e.getMessage() + "; the checks inside the cluster are left out",
                            "Run this where kubectl works, with --context, or with AWS credentials that have an access entry."));
        }
    }

    /** Asks the API server, so that bindings and roles of the operator's own making count as they really do. */
    List<DoctorFinding> rbac() {
        Map<String, List<String>> lacking = Rbac.grants().stream()
                .filter(grant -> !allowed(grant))
                .collect(Collectors.groupingBy(
                        Rbac.Grant::group,
                        TreeMap::new,
                        Collectors.mapping(grant -> grant.verb() + " " + grant.resource(), Collectors.toList())));
        return lacking.entrySet().stream()
                .map(group -> DoctorFinding.failure(
                        "RBAC is missing or older than this version: %s may not %s%s"
                                .formatted(
                                        group.getKey(),
                                        group.getValue().stream()
                                                .limit(MAX_NAMED)
                                                .collect(Collectors.joining(", ")),
                                        group.getValue().size() > MAX_NAMED ? ", and more" : ""),
                        DoctorFinding.reconnect(session)))
                .toList();
    }

    List<DoctorFinding> crds() {
        var findings = new ArrayList<DoctorFinding>();
        for (JsonNode wanted : InstalledObjects.crds()) {
            String name = InstalledObjects.name(wanted);
            Optional<CustomResourceDefinition> held = InstalledObjects.findCrd(session.kubernetes(), wanted);
            Optional<String> terminating = held.flatMap(InstalledObjects::whileTerminating);
            if (terminating.isPresent()) {
                findings.add(DoctorFinding.failure("CRD " + name + " is being deleted", terminating.get()));
            } else if (!InstalledObjects.isEssential(wanted)
                    && held.filter(crd -> InstalledObjects.serves(crd, InstalledObjects.version(wanted)))
                            .isEmpty()) {
                findings.add(DoctorFinding.warning(
                        "CRD %s is missing or does not serve %s, so Tenon does without that kind"
                                .formatted(name, InstalledObjects.version(wanted)),
                        held.isEmpty() ? DoctorFinding.reconnect(session) : "Upgrade that CRD."));
            } else if (held.isEmpty()) {
                findings.add(DoctorFinding.failure(
                        "CRD " + name + " is missing, and any objects that it had went with it",
                        DoctorFinding.reconnect(session) + " " + ClusterSession.APPLY_POOLS_AGAIN));
            } else if (!InstalledObjects.serves(held.get(), InstalledObjects.version(wanted))) {
                findings.add(DoctorFinding.failure(
                        "CRD " + name + " does not serve v1", "Upgrade Karpenter's CRDs to 1.0 or later."));
            } else if (InstalledObjects.isOwn(held.get()) && !InstalledObjects.isCurrent(held.get(), wanted)) {
                findings.add(DoctorFinding.failure(
                        "CRD " + name + " is from another version of Tenon", DoctorFinding.reconnect(session)));
            }
        }
        return findings;
    }

    boolean servesDefinitions() {
        return Stream.of(TypedClient.POOLS, TypedClient.CLASSES).allMatch(session.kubernetes()::serves);
    }

    List<DoctorFinding> karpenter() {
        ControllerHealth controller = session.controller();
        if (controller.observing()
                && controller.state().settings().adoptedPools().isEmpty()) return List.of();
        return KarpenterDetector.running(session.kubernetes(), controller.now())
                .map(evidence -> DoctorFinding.failure(
                        "Karpenter is running (%s) while Tenon serves pools, so both buy nodes for the same pods"
                                .formatted(evidence),
                        "Scale Karpenter to zero, or give each pool back with `tenon adopt POOL --undo`."))
                .stream()
                .toList();
    }

    List<DoctorFinding> blockingWebhooks() {
        Cluster cluster = session.cluster();
        List<AdmissionWebhook> webhooks = cluster.admissionWebhooks()
                .orElseThrow(() ->
                        new PortFailure(PortFailure.Kind.DENIED, "you may not list the cluster's admission webhooks"));
        Set<String> tenons = cluster.nodes().stream()
                .filter(node -> node.labels().containsKey(Keys.NODE_POOL))
                .map(Node::name)
                .collect(Collectors.toSet());
        return new BlockingWebhooks(cluster.daemonSets(), cluster.namespaceLabels(), hook -> outlives(hook, tenons))
                .among(webhooks);
    }

    /** Whether something serves it from outside the nodes that may all go. */
    private boolean outlives(AdmissionWebhook hook, Set<String> poolNodes) {
        return session
                .kubernetes()
                .call(client -> client.discovery()
                        .v1()
                        .endpointSlices()
                        .inNamespace(hook.namespace())
                        .withLabel("kubernetes.io/service-name", hook.service())
                        .list())
                .getItems()
                .stream()
                .flatMap(slice -> slice.getEndpoints().stream())
                .anyMatch(endpoint -> (endpoint.getConditions() == null
                                || !Boolean.FALSE.equals(
                                        endpoint.getConditions().getReady()))
                        && !poolNodes.contains(requireNonNullElse(endpoint.getNodeName(), "")));
    }

    private boolean allowed(Rbac.Grant grant) {
        String[] resource = (grant.resource() + "/").split("/", -1);
        var review = new SubjectAccessReviewBuilder()
                .withNewSpec()
                .withUser(grant.group())
                .withGroups(grant.group())
                .withNewResourceAttributes()
                .withNamespace(grant.namespace())
                .withGroup(grant.apiGroup())
                .withResource(resource[0])
                .withSubresource(resource[1])
                .withName(grant.name())
                .withVerb(grant.verb())
                .endResourceAttributes()
                .endSpec()
                .build();
        return session.kubernetes()
                .call(client ->
                        client.authorization().v1().subjectAccessReview().create(review))
                .getStatus()
                .getAllowed();
    }
}
