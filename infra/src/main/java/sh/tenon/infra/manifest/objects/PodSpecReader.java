package sh.tenon.infra.manifest.objects;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.QuotaTraits;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.Admission.RuntimeClass;
import sh.tenon.infra.manifest.objects.PodRequests.Amounts;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** Reads a pod, or a pod template as admission will change it, into its {@link PodSchedulingSpec}. Equal specs, and equal parts of different ones, become one instance. */
public final class PodSpecReader {
    private static final List<String> SPEC_FIELDS = words("""
            activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks
            ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride imagePullSecrets
            initContainers nodeName nodeSelector os overhead preemptionPolicy priority priorityClassName readinessGates
            resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates securityContext serviceAccount
            serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds tolerations
            topologySpreadConstraints volumes""");
    private static final List<String> CONTAINER_FIELDS = words("""
            args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe resizePolicy
            resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath
            terminationMessagePolicy tty volumeDevices volumeMounts workingDir""");
    private static final List<String> AFFINITIES = List.of("nodeAffinity", "podAffinity", "podAntiAffinity");
    private static final List<String> STRENGTHS = List.of(InterPodRulesReader.REQUIRED, InterPodRulesReader.PREFERRED);
    private static final List<String> TOLERATION_FIELDS = words("key operator value effect tolerationSeconds");

    private final Map<Object, Object> shared = new HashMap<>();
    private final PodRequests ofStoredPods = new PodRequests(PodRequests.Defaults.NONE);
    private final Admission admission;

    PodSpecReader(Admission admission) {
        this.admission = admission;
    }

    public static List<String> words(String text) {
        return List.of(text.split("\\s+"));
    }

    /** The claim of a generic ephemeral volume is named after its pod, so a template, with no name, has none. */
    PodSchedulingSpec read(FieldCursor pod, String namespace, Map<String, String> labels, @Nullable String podName) {
        FieldCursor spec = pod.get("spec");
        FieldCursor affinity = spec.get("affinity");
        if (!pod.report().inCluster()) checkSpelling(spec);
        var rules = new InterPodRulesReader(namespace, labels);
        var unsupported = new ArrayList<String>();
        if (spec.get("resourceClaims").hasContent()) unsupported.add(PodSchedulingSpec.CLAIMS_NOT_READ);
        // A pod that an API server gives has been through admission, which may since have changed.
        boolean stored = podName != null && pod.report().inCluster();
        PodRequests requests = stored ? ofStoredPods : new PodRequests(admission.defaults(namespace));
        RuntimeClass runtime = stored ? RuntimeClass.PLAIN : runtimeClass(spec);
        Amounts containers = requests.of(spec, pod.get("status"));
        Amounts amounts = containers.onNode(
                spec.get("overhead").isSet()
                        ? new Resources(spec.get("overhead").quantities())
                        : runtime.overhead());
        Map<String, String> nodeSelector = spec.get("nodeSelector").textMap();
        List<Toleration> tolerations = tolerations(spec.get("tolerations"), unsupported);
        String priorityClass = spec.get("priorityClassName").text(stored ? "" : admission.defaultPriorityClass());
        if (!stored) {
            var selector = new TreeMap<>(runtime.nodeSelector());
            selector.putAll(nodeSelector);
            nodeSelector = Collections.unmodifiableMap(selector);
            tolerations = Stream.of(tolerations, runtime.tolerations(), ofExtendedResources(containers.requests()))
                    .flatMap(List::stream)
                    .distinct()
                    .toList();
        }
        var read = new PodSchedulingSpec(
                share(namespace),
                share(labels),
                share(amounts.requests()),
                share(nodeSelector),
                share(Selectors.nodeSelector(affinity.get("nodeAffinity").get(InterPodRulesReader.REQUIRED))),
                share(affinity.get("nodeAffinity")
                        .get(InterPodRulesReader.PREFERRED)
                        .map(item -> new Weighted<>(
                                item.get("weight").integer(1, 1, 100), Selectors.nodeTerm(item.get("preference"))))),
                share(tolerations),
                hostPorts(spec),
                share(rules.required(affinity.get("podAffinity"))),
                share(rules.required(affinity.get("podAntiAffinity"))),
                share(rules.preferred(affinity.get("podAffinity"))),
                share(rules.preferred(affinity.get("podAntiAffinity"))),
                share(spec.get("topologySpreadConstraints").map(rules::spread)),
                volumeClaims(spec, podName),
                spec.get("resourceClaims").map(PodSpecReader::resourceClaim),
                spec.get("priority").integer(admission.priority(priorityClass)),
                share(spec.get("schedulerName").text(PodSchedulingSpec.DEFAULT_SCHEDULER)),
                spec.get("schedulingGates").map(gate -> gate.get("name").text("")),
                List.copyOf(unsupported),
                share(new QuotaTraits(
                        amounts.limits(),
                        amounts.unstated(),
                        priorityClass,
                        spec.get("activeDeadlineSeconds").isSet(),
                        containers.bestEffort(),
                        InterPodRulesReader.crossesNamespaces(affinity.get("podAffinity"))
                                || InterPodRulesReader.crossesNamespaces(affinity.get("podAntiAffinity")))));
        // What cannot be read may be a constraint, so the pod must not be packed as if it had none.
        unsupported.addAll(pod.report().errors());
        return share(unsupported.isEmpty() ? read : read.withUnsupported(unsupported));
    }

    @SuppressWarnings("unchecked") // Only an equal value is ever returned, and those have the same type.
    <T> T share(T value) {
        if (value instanceof List<?> list && list.isEmpty()) return value;
        return (T) requireNonNullElse(shared.putIfAbsent(value, value), value);
    }

    /** Why the API server would not create this pod, or one of this template, whatever its namespace's quotas hold. */
    Optional<String> refusal(FieldCursor pod, String namespace) {
        FieldCursor spec = pod.get("spec");
        Map<String, String> selector = spec.get("nodeSelector").textMap();
        for (var label : runtimeClass(spec).nodeSelector().entrySet()) {
            if (!selector.getOrDefault(label.getKey(), label.getValue()).equals(label.getValue()))
                return Optional.of("its nodeSelector and its RuntimeClass's differ on " + label.getKey());
        }
        var requests = new PodRequests(admission.defaults(namespace));
        List<Amounts> containers = requests.ofEachContainer(spec);
        for (Amounts container : containers) {
            for (var limit : container.limits().amounts().entrySet()) {
                long request = container.requests().get(limit.getKey());
                if (request <= limit.getValue()) continue;
                return Optional.of("a container requests %s, which is over its limit of %s%s"
                        .formatted(
                                Quantity.inWords(limit.getKey(), request),
                                Quantity.roughly(limit.getKey(), limit.getValue()),
                                limit.getValue()
                                                .equals(admission
                                                        .defaults(namespace)
                                                        .limits()
                                                        .get(limit.getKey()))
                                        ? ", the default of the namespace's LimitRange"
                                        : ""));
            }
        }
        return admission.limitRanges(namespace).stream()
                .flatMap(range -> range.refusal(containers, requests.of(spec, pod.get("status"))).stream())
                .findFirst();
    }

    private RuntimeClass runtimeClass(FieldCursor spec) {
        FieldCursor name = spec.get("runtimeClassName");
        Optional<RuntimeClass> found = admission.runtimeClass(name.text(""));
        if (found.isEmpty() && name.hasContent() && !spec.get("overhead").isSet())
            name.warn(
                    "is not among the files, so its overhead and node selector are not counted; add the RuntimeClass");
        return found.orElse(RuntimeClass.PLAIN);
    }

    /** EKS runs the ExtendedResourceToleration plugin: a pod that asks for a device tolerates the taint of that name. */
    private static List<Toleration> ofExtendedResources(Resources requests) {
        return requests.amounts().keySet().stream()
                .filter(resource -> resource.contains("/") && !resource.contains("kubernetes.io/"))
                .map(resource -> new Toleration(resource, null, Taint.Effect.NO_SCHEDULE))
                .toList();
    }

    static List<Toleration> tolerations(FieldCursor list, List<String> unsupported) {
        var tolerations = new ArrayList<Toleration>();
        for (FieldCursor item : list.items()) {
            item.expectOnly(TOLERATION_FIELDS);
            String key = item.get("key").text("");
            String operator = item.get("operator").oneOf("Equal", List.of("Equal", "Exists", "Gt", "Lt"));
            Taint.Effect effect = Selectors.effect(item.get("effect"));
            switch (operator) {
                case "Exists" -> tolerations.add(new Toleration(key, null, effect));
                case "Equal" ->
                    tolerations.add(new Toleration(key, item.get("value").text(""), effect));
                default -> unsupported.add("a toleration of " + key + " with the operator " + operator);
            }
        }
        return List.copyOf(tolerations);
    }

    /** On the host's network every container port is a host port. Init containers that end hold none. */
    private static List<HostPort> hostPorts(FieldCursor spec) {
        boolean hostNetwork = spec.get("hostNetwork").isTrue();
        var containers = new ArrayList<>(spec.get("containers").items());
        for (FieldCursor container : spec.get("initContainers").items()) {
            if (PodRequests.isSidecar(container)) containers.add(container);
        }
        var ports = new ArrayList<HostPort>();
        for (FieldCursor container : containers) {
            for (FieldCursor port : container.get("ports").items()) {
                int number = port.get("hostPort").integer(0, 0, 65_535);
                if (number == 0 && hostNetwork)
                    number = port.get("containerPort").integer(0, 0, 65_535);
                if (number == 0) continue;
                String protocol = port.get("protocol").oneOf("TCP", List.of("TCP", "UDP", "SCTP"));
                ports.add(new HostPort(port.get("hostIP").text(HostPort.ANY_ADDRESS), number, protocol));
            }
        }
        return List.copyOf(ports);
    }

    private static List<String> volumeClaims(FieldCursor spec, @Nullable String podName) {
        var claims = new LinkedHashSet<String>();
        for (FieldCursor volume : spec.get("volumes").items()) {
            FieldCursor claim = volume.get("persistentVolumeClaim");
            if (claim.isSet()) claims.add(claim.get("claimName").requiredText());
            else if (podName != null && volume.get("ephemeral").isSet())
                claims.add(podName + "-" + volume.get("name").text(""));
        }
        return List.copyOf(claims);
    }

    private static PodSchedulingSpec.ResourceClaim resourceClaim(FieldCursor entry) {
        entry.expectOnly(List.of("name", "resourceClaimName", "resourceClaimTemplateName"));
        boolean fromTemplate = !entry.get("resourceClaimName").hasContent();
        return new PodSchedulingSpec.ResourceClaim(
                entry.get("name").requiredText(),
                entry.get(fromTemplate ? "resourceClaimTemplateName" : "resourceClaimName")
                        .requiredText(),
                fromTemplate);
    }

    /** A misspelt constraint would otherwise give a plan that looks right and is not. */
    private static void checkSpelling(FieldCursor spec) {
        spec.expectOnly(SPEC_FIELDS);
        if (!spec.get("containers").hasContent())
            spec.get("containers").error("is required; add at least one container");
        spec.get("containers").items().forEach(container -> container.expectOnly(CONTAINER_FIELDS));
        spec.get("initContainers").items().forEach(container -> container.expectOnly(CONTAINER_FIELDS));
        spec.get("affinity").expectOnly(AFFINITIES);
        AFFINITIES.forEach(kind -> spec.get("affinity").get(kind).expectOnly(STRENGTHS));
    }
}
