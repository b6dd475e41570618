package sh.tenon.infra.manifest.karpenter;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.pool.ProvisioningRequestBuilder;
import sh.tenon.infra.manifest.objects.ClusterObjects;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** The fields of a {@code ProvisioningRequest}, and the reading of one together with the templates that it names. */
public final class RequestReader {
    private static final String VALID_UNTIL = "ValidUntilSeconds";
    private static final String NO_RETRY = "noRetry";

    /** Names the one of several Cluster Autoscalers that is to check the capacity. */
    private static final String PROCESSOR = "processorInstance";

    /** Kueue's annotation on a template whose pods must share a domain of the label that it names. */
    private static final String REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology";

    /** Controllers put these on their pods. A template that Kueue has copied lacks them, though its rules may select by them. */
    private static final Set<String> CONTROLLER_LABELS = Set.of(
            "job-name",
            "batch.kubernetes.io/job-name",
            "jobset.sigs.k8s.io/jobset-name",
            "training.kubeflow.org/job-name",
            "ray.io/cluster");

    static final Schema.Fields SPEC = Schema.object(
            Schema.required(
                    "provisioningClassName",
                    CommonSchema.NAME,
                    ProvisioningRequest.ATOMIC_SCALE_UP + " to buy nodes, or " + ProvisioningRequest.CHECK_CAPACITY
                            + " to use only those that run."),
            Schema.required(
                    "podSets",
                    Schema.listOf(
                            Schema.object(
                                    Schema.required(
                                            "podTemplateRef",
                                            Schema.object(Schema.required("name", CommonSchema.NAME, "Its name.")),
                                            "A PodTemplate in the same namespace, which says what the pods are like."),
                                    Schema.required("count", Schema.atLeast(1), "How many such pods the job has.")),
                            32),
                    "The pods that need room at the same time."),
            Schema.field(
                    "parameters",
                    new Schema.Entries(Schema.text(), Schema.text().atMost(255), 100),
                    VALID_UNTIL + " limits how long Tenon tries, and " + NO_RETRY + " makes it try once."));

    static final Schema.Fields STATUS = Schema.object(
            Schema.field(
                    "conditions",
                    CommonSchema.CONDITIONS.schema(),
                    "Accepted, Provisioned, BookingExpired and Failed."),
            Schema.field(
                    "provisioningClassDetails",
                    Schema.mapOf(Schema.text()),
                    "The zone of its nodes, if they had to share one."));

    private RequestReader() {}

    /** The templates that {@link #read} needs: none if the request has ended, or is another autoscaler's. */
    public static List<BufferReader.Reference> templates(FieldCursor object) {
        ProvisioningRequest request = withoutPodSets(object);
        return request.ended() || request.fault() != null
                ? List.of()
                : object.get("spec").get("podSets").map(set -> template(request, set));
    }

    public static ProvisioningRequest read(
            FieldCursor object, Function<BufferReader.Reference, Optional<FieldCursor>> find, PodReader templates) {
        ProvisioningRequest request = withoutPodSets(object);
        return request.ended() || request.fault() != null
                ? request
                : withPodSets(request, object.get("spec").get("podSets").items(), find, templates);
    }

    private static BufferReader.Reference template(ProvisioningRequest request, FieldCursor podSet) {
        return new BufferReader.Reference(
                BufferReader.POD_TEMPLATE,
                request.namespace(),
                podSet.get("podTemplateRef").get("name").text(""));
    }

    private static ProvisioningRequest withoutPodSets(FieldCursor object) {
        FieldCursor spec = object.get("spec");
        String className = spec.get("provisioningClassName").text("");
        Map<String, String> parameters = spec.get("parameters").textMap();
        Instant createdAt = Metadata.createdAt(object);
        ProvisioningRequest request = ProvisioningRequestBuilder.builder()
                .namespace(Metadata.namespace(object))
                .name(Metadata.name(object))
                .uid(Metadata.uid(object, ""))
                .generation(Metadata.generation(object))
                .createdAt(createdAt)
                .buys(className.equals(ProvisioningRequest.ATOMIC_SCALE_UP))
                .retries(!"true".equals(parameters.get(NO_RETRY)))
                .validUntil(createdAt.plus(ProvisioningRequest.VALID_FOR))
                .ignored(parameters.keySet().stream()
                        .filter(name ->
                                !Set.of(VALID_UNTIL, NO_RETRY, PROCESSOR).contains(name))
                        .sorted()
                        .map(name -> "parameter %s has no effect".formatted(FieldCursor.quote(name)))
                        .toList())
                .conditions(ClusterObjects.conditions(object))
                .build();
        if (!request.buys() && !className.equals(ProvisioningRequest.CHECK_CAPACITY))
            return faulty(
                    request,
                    ProvisioningRequest.Fault.Kind.FOREIGN,
                    "Tenon serves only the classes %s and %s, and leaves class %s to another autoscaler"
                            .formatted(
                                    ProvisioningRequest.ATOMIC_SCALE_UP,
                                    ProvisioningRequest.CHECK_CAPACITY,
                                    FieldCursor.quote(className)));
        if (!request.buys() && !parameters.getOrDefault(PROCESSOR, "").isEmpty())
            return faulty(
                    request,
                    ProvisioningRequest.Fault.Kind.FOREIGN,
                    "Tenon leaves it to the autoscaler that its parameter " + PROCESSOR + " names");
        check(spec, parameters);
        if (object.report().failed())
            return faulty(
                    request,
                    ProvisioningRequest.Fault.Kind.INVALID,
                    String.join(" | ", object.report().errors()));
        return parameters.containsKey(VALID_UNTIL)
                ? request.withValidUntil(createdAt.plusSeconds(Long.parseLong(parameters.get(VALID_UNTIL))))
                : request;
    }

    private static void check(FieldCursor spec, Map<String, String> parameters) {
        if (!parameters.getOrDefault(VALID_UNTIL, "1").matches("[1-9][0-9]{0,8}"))
            spec.get("parameters").get(VALID_UNTIL).invalid("a whole number of seconds, from 1 to 999999999");
        spec.get("parameters").get(NO_RETRY).oneOf("", List.of("true", "false"));
        for (FieldCursor set : spec.get("podSets").items()) {
            FieldCursor name = set.get("podTemplateRef").get("name");
            CommonSchema.NAME.check(name, name.requiredText());
        }
        long pods = spec.get("podSets").items().stream()
                .mapToLong(set -> set.get("count").integer(1, 1, Integer.MAX_VALUE))
                .sum();
        if (pods == 0 || pods > Annotations.MAX_SPARE_PODS)
            spec.get("podSets").error("asks for %d pods; ask for 1 to %d".formatted(pods, Annotations.MAX_SPARE_PODS));
    }

    private static ProvisioningRequest withPodSets(
            ProvisioningRequest request,
            List<FieldCursor> sets,
            Function<BufferReader.Reference, Optional<FieldCursor>> find,
            PodReader templates) {
        var podSets = new ArrayList<ProvisioningRequest.PodSet>();
        boolean oneZone = false;
        for (FieldCursor set : sets) {
            String name = template(request, set).name();
            FieldCursor found = find.apply(template(request, set)).orElse(null);
            if (found == null)
                return faulty(
                        request,
                        ProvisioningRequest.Fault.Kind.NO_TEMPLATE,
                        "PodTemplate %s was not found".formatted(name));
            String topology = Metadata.annotations(PodReader.templateOf(found))
                    .get(REQUIRED_TOPOLOGY)
                    .text("");
            if (!Set.of("", Keys.ZONE, Keys.ZONE_ID, Keys.REGION).contains(topology))
                return faulty(
                        request,
                        ProvisioningRequest.Fault.Kind.INVALID,
                        "PodTemplate %s has %s: %s, and Tenon can promise only a zone; use a class with a placement group to keep the nodes closer"
                                .formatted(name, REQUIRED_TOPOLOGY, FieldCursor.quote(topology)));
            oneZone |= topology.equals(Keys.ZONE) || topology.equals(Keys.ZONE_ID);
            podSets.add(new ProvisioningRequest.PodSet(
                    templates.template(found, controllerLabels(templates.template(found, Map.of()))),
                    set.get("count").integer(1)));
        }
        return request.withPodSets(podSets).withOneZone(oneZone);
    }

    private static Map<String, String> controllerLabels(PodSchedulingSpec pod) {
        return Stream.concat(
                        Stream.concat(pod.podAffinity().stream(), pod.podAntiAffinity().stream())
                                .map(PodAffinityTerm::selector),
                        pod.spreads().stream().map(TopologySpreadConstraint::selector))
                .flatMap(selector -> selector.requirements().stream())
                .filter(rule -> CONTROLLER_LABELS.contains(rule.key())
                        && rule.operator() == Requirement.Operator.IN
                        && rule.values().size() == 1)
                .collect(
                        Collectors.toMap(Requirement::key, rule -> rule.values().get(0), (first, second) -> first));
    }

    private static ProvisioningRequest faulty(
            ProvisioningRequest request, ProvisioningRequest.Fault.Kind kind, String message) {
        return request.withFault(new ProvisioningRequest.Fault(kind, message));
    }
}
