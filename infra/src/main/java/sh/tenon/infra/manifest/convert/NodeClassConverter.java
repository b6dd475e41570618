package sh.tenon.infra.manifest.convert;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.karpenter.Annotations;
import sh.tenon.infra.manifest.karpenter.ClassReader;
import sh.tenon.infra.manifest.karpenter.ClassSchema;
import sh.tenon.infra.manifest.objects.PodSpecReader;
import sh.tenon.infra.manifest.yaml.Document;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Placeholders;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Converts older Karpenter node classes and Auto Mode's to {@code v1}. Every default that has changed since is written
 * out, so that nodes stay as they were.
 */
final class NodeClassConverter {
    private static final String ROLE_TO_FILL_IN = "${NODE_ROLE}";
    private static final String AMI_TERMS = "spec.amiSelectorTerms";
    private static final String DEVICES = "spec.blockDeviceMappings";
    private static final int MAX_TERMS = 30;

    private static final List<String> FAMILIES =
            List.of("AL2", "AL2023", "Bottlerocket", "Ubuntu", "Windows2019", "Windows2022", "Custom");
    private static final List<String> SELECTORS = List.of("subnetSelectorTerms", "securityGroupSelectorTerms");
    private static final List<String> SAME_SINCE_ALPHA =
            PodSpecReader.words("instanceProfile userData blockDeviceMappings detailedMonitoring context");
    private static final List<String> SAME_SINCE_BETA =
            PodSpecReader.words("role amiSelectorTerms instanceStorePolicy associatePublicIPAddress");
    private static final List<String> SAME_IN_AUTO_MODE =
            PodSpecReader.words("role instanceProfile capacityReservationSelectorTerms placementGroupSelector");

    private NodeClassConverter() {}

    /** From an {@code AWSNodeTemplate}'s spec, or a Provisioner's inline {@code provider}. */
    static ConvertedObject nodeTemplate(ConvertedObject converted, FieldCursor spec) {
        ConvertedObject.dropOthers(
                spec,
                join(
                        SAME_SINCE_ALPHA,
                        PodSpecReader.words(
                                "apiVersion kind amiFamily amiSelector subnetSelector securityGroupSelector tags launchTemplate metadataOptions")));
        boolean ownTemplate = spec.get("launchTemplate").hasContent();
        if (ownTemplate)
            converted.moveInto(spec.get("launchTemplate"), "metadata.annotations", Annotations.LAUNCH_TEMPLATE);
        converted.move(spec, SAME_SINCE_ALPHA, "spec");
        terms(converted, spec.get("subnetSelector"), "spec.subnetSelectorTerms");
        terms(converted, spec.get("securityGroupSelector"), "spec.securityGroupSelectorTerms");
        terms(converted, spec.get("amiSelector"), AMI_TERMS);
        tags(converted, spec.get("tags"));
        if (ownTemplate) {
            converted.put(
                    "spec.amiFamily",
                    spec.get("amiFamily").oneOf("AL2", FAMILIES).replace("Ubuntu", "AL2"));
            return converted;
        }
        images(converted, spec.get("amiFamily"));
        FieldCursor options = spec.get("metadataOptions");
        converted.move(options, "spec.metadataOptions");
        if (!options.isSet()) {
            converted.put("spec.metadataOptions.httpPutResponseHopLimit", "2");
        } else if (!options.get("httpTokens").isSet()) {
            options.warn(
                    "leaves out httpTokens, which v1 takes as required; set it to optional if the nodes need IMDSv1");
        }
        if (!spec.get("instanceProfile").hasContent()) {
            converted.put("spec.role", ROLE_TO_FILL_IN);
            spec.get("instanceProfile")
                    .warn("was left to Karpenter's settings; replace " + ROLE_TO_FILL_IN
                            + " in the result with the nodes' IAM role");
        }
        return converted;
    }

    static ConvertedObject beta(Document origin, FieldCursor old) {
        FieldCursor spec = old.get("spec");
        List<String> same = join(join(SAME_SINCE_ALPHA, SAME_SINCE_BETA), SELECTORS);
        ConvertedObject.dropOthers(spec, join(same, List.of("amiFamily", "tags", "metadataOptions")));
        ConvertedObject converted = ConvertedObject.like(origin, old, ClassSchema.GROUP, KarpenterResources.CLASS);
        converted.move(spec, same, "spec");
        tags(converted, spec.get("tags"));
        images(converted, spec.get("amiFamily"));
        spec.get("metadataOptions").entries().forEach((name, option) -> {
            if (option.isSet()) converted.moveInto(option, "spec.metadataOptions", name);
        });
        converted.putIfAbsent("spec.metadataOptions.httpPutResponseHopLimit", "2");
        return converted;
    }

    /** Auto Mode runs a build of Bottlerocket, with pods' data on a second volume. */
    static ConvertedObject autoMode(Document origin, FieldCursor old) {
        FieldCursor spec = old.get("spec");
        ConvertedObject.dropOthers(
                spec,
                join(join(SAME_IN_AUTO_MODE, SELECTORS), List.of("tags", "ephemeralStorage", "advancedNetworking")));
        ConvertedObject.dropOthers(spec.get("advancedNetworking"), List.of("associatePublicIPAddress"));
        ConvertedObject converted = ConvertedObject.like(origin, old, ClassSchema.GROUP, KarpenterResources.CLASS);
        converted.add(AMI_TERMS, mapping().put("alias", "bottlerocket@latest"), spec);
        converted.move(spec, join(SAME_IN_AUTO_MODE, SELECTORS), "spec");
        converted.move(spec.get("advancedNetworking").get("associatePublicIPAddress"), "spec.associatePublicIPAddress");
        tags(converted, spec.get("tags"));
        for (String selector : SELECTORS) {
            if (spec.get(selector).hasContent()) continue;
            ObjectNode term = mapping();
            term.putObject("tags").put("karpenter.sh/discovery", "${CLUSTER_NAME}");
            converted.put(
                    "spec." + selector, JsonNodeFactory.instance.arrayNode().add(term));
            spec.get(selector)
                    .warn("is required in an EC2NodeClass; replace the term with ${CLUSTER_NAME} in the result");
        }
        if (!spec.get("role").hasContent() && !spec.get("instanceProfile").hasContent())
            converted.put("spec.role", ROLE_TO_FILL_IN);
        spec.get(spec.get("instanceProfile").hasContent() ? "instanceProfile" : "role")
                .warn(
                        "Tenon's nodes need a role of their own, since Auto Mode's has another kind of access entry; put the one that tenon connect makes in the result");
        spec.warn(
                "Auto Mode's built-in networking, DNS and storage do not run on other nodes; install the vpc-cni, kube-proxy, coredns and EBS CSI add-ons");

        FieldCursor storage = spec.get("ephemeralStorage");
        ConvertedObject.dropOthers(storage, List.of("size", "iops", "throughput", "kmsKeyID"));
        ObjectNode system = volume("/dev/xvda", "4Gi");
        ObjectNode data = volume("/dev/xvdb", storage.get("size").text("80Gi"));
        data.withObjectProperty("ebs")
                .put("iops", storage.get("iops").integer(3000))
                .put("throughput", storage.get("throughput").integer(125));
        for (ObjectNode device : List.of(system, data)) {
            if (storage.get("kmsKeyID").hasContent())
                device.withObjectProperty("ebs")
                        .put("kmsKeyID", storage.get("kmsKeyID").text(""));
            converted.add(DEVICES, device, storage.get("size"));
        }
        return converted;
    }

    /** Without a selector, the old APIs took the family's latest image, and without a family, AL2. */
    private static void images(ConvertedObject converted, FieldCursor stated) {
        String family = stated.oneOf("AL2", FAMILIES);
        boolean selected = !converted.at(AMI_TERMS).isEmpty();
        if (family.equals("Ubuntu") && selected) {
            stated.warn("Ubuntu becomes AL2, which boots the same way");
            converted.put("spec.amiFamily", "AL2");
            if (converted.at(DEVICES).isEmpty()) {
                converted.put(
                        DEVICES,
                        JsonNodeFactory.instance
                                .arrayNode()
                                .add(volume("/dev/sda1", "20Gi").put("rootVolume", true)));
            }
        } else if (selected) {
            converted.put("spec.amiFamily", family);
        } else if (family.equals("Ubuntu") || family.equals("Custom")) {
            stated.error("v1 has no default images for " + family + "; add an AMI selector, and convert again");
            // The error above is the cause; the check of the result must not repeat it in other words.
            converted.put(
                    AMI_TERMS,
                    JsonNodeFactory.instance.arrayNode().add(mapping().put("alias", "al2023@latest")));
        } else {
            if (family.equals("AL2"))
                stated.warn(
                        "AL2 has no images from Kubernetes 1.33 on; before that upgrade, change the alias to al2023@latest and check userData");
            converted.put(
                    AMI_TERMS,
                    JsonNodeFactory.instance
                            .arrayNode()
                            .add(mapping().put("alias", family.toLowerCase(Locale.ROOT) + "@latest")));
        }
    }

    /** In an old selector all keys must match, and commas part a key's alternatives; so each combination is a term. */
    private static void terms(ConvertedObject converted, FieldCursor selector, String path) {
        Map<String, FieldCursor> entries = selector.entries();
        if (entries.isEmpty()) return;
        Optional<FieldCursor> ids = Stream.of("aws-ids", "aws::ids")
                .map(selector::get)
                .filter(FieldCursor::isSet)
                .findFirst();
        if (ids.isPresent() && entries.size() > 1)
            selector.warn("keeps only its ids, because in v1 an id stands alone; check that all of them are wanted");
        ids.filter(field -> Placeholders.in(field.text("")).isPresent())
                .ifPresent(field -> field.warn(
                        "becomes one term; if its placeholder stands for several ids, give each a term of its own"));
        List<ObjectNode> terms = List.of(mapping());
        for (FieldCursor entry : ids.map(List::of).orElse(List.copyOf(entries.values()))) {
            String[] alternatives = entry.text("").split(",");
            if ((long) terms.size() * alternatives.length > MAX_TERMS) {
                selector.error(
                        "has more than " + MAX_TERMS
                                + " combinations of values, and v1 takes at most that many terms; give the resources one tag in common");
                break;
            }
            terms = terms.stream()
                    .flatMap(term ->
                            Arrays.stream(alternatives).map(value -> narrowed(term, entry.key(), value.strip())))
                    .toList();
        }
        terms.forEach(term -> converted.add(path, term, selector));
    }

    private static ObjectNode narrowed(ObjectNode term, String key, String value) {
        ObjectNode copy = term.deepCopy();
        switch (key) {
            case "aws-ids", "aws::ids" -> copy.put("id", value);
            case "aws::name" -> copy.put("name", value);
            case "aws::owners" -> copy.put("owner", value);
            default -> copy.withObjectProperty("tags").put(key, value);
        }
        return copy;
    }

    private static void tags(ConvertedObject converted, FieldCursor tags) {
        tags.entries().forEach((key, tag) -> {
            if (ClassReader.RESERVED_TAG.matcher(key).matches())
                tag.warn("is left out: it is reserved, and Tenon sets what is needed");
            else converted.moveInto(tag, "spec.tags", key);
        });
    }

    private static ObjectNode volume(String deviceName, String size) {
        ObjectNode device = mapping().put("deviceName", deviceName);
        device.putObject("ebs").put("volumeSize", size).put("volumeType", "gp3").put("encrypted", true);
        return device;
    }

    private static ObjectNode mapping() {
        return JsonNodeFactory.instance.objectNode();
    }

    private static List<String> join(List<String> some, List<String> more) {
        return Stream.concat(some.stream(), more.stream()).toList();
    }
}
