package sh.tenon.infra.manifest.karpenter;

import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.infra.manifest.objects.PodSpecReader;
import tools.jackson.databind.node.ObjectNode;

/**
 * The CEL rules by which the API server refuses what Karpenter's CRDs refuse. Each but those on a change is also checked by the kind's reader, since a
 * file or another's CRD does not have them.
 */
final class CrdRules {
    private CrdRules() {}

    static void ofPool(ObjectNode spec) {
        rule(
                spec,
                "has(self.replicas) == has(oldSelf.replicas)",
                "replicas cannot be added to a pool or removed from it; make a new pool");
        rule(spec, "!(has(self.replicas) && has(self.weight))", "weight cannot be set together with replicas");
        rule(
                spec,
                "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
                "a pool with replicas can limit only nodes");
        rule(
                at(spec, "disruption.budgets[]"),
                "has(self.schedule) == has(self.duration)",
                "give both schedule and duration, or neither");
        rule(
                at(spec, "template.metadata.labels"),
                "self.all(key, %s)".formatted(allowedLabel("key", false)),
                "a label is reserved for Kubernetes or Karpenter");
        ObjectNode classRef = at(spec, "template.spec.nodeClassRef");
        rule(
                classRef,
                "self.group == oldSelf.group && self.kind == oldSelf.kind",
                "the group and the kind cannot be changed");
        rule(classRef, "self.kind != ''", "the kind cannot be empty");
        ofRequirement(at(spec, "template.spec.requirements[]"), false);
    }

    static void ofClaim(ObjectNode spec) {
        rule(spec, "self == oldSelf", "a NodeClaim's spec cannot be changed");
        ofRequirement(at(spec, "requirements[]"), true);
    }

    static void ofOverlay(ObjectNode spec) {
        rule(spec, "!(has(self.price) && has(self.priceAdjustment))", "give price or priceAdjustment, and not both");
        rule(
                at(spec, "capacity"),
                "!['cpu', 'memory', 'ephemeral-storage', 'pods'].exists(name, name in self)",
                "cpu, memory, ephemeral-storage and pods cannot be set");
        ofRequirement(at(spec, "requirements[]"), true);
        rule(
                at(spec, "requirements[]"),
                "self.operator != 'NotIn' || size(self.?values.orValue([])) > 0",
                "NotIn needs at least one value");
    }

    static void ofBuffer(ObjectNode spec) {
        rule(
                spec,
                "!(has(self.podTemplateRef) && has(self.scalableRef))",
                "give podTemplateRef or scalableRef, and not both");
        rule(
                spec,
                "!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)",
                "podTemplateRef needs replicas or limits");
    }

    static void ofRequest(ObjectNode spec) {
        rule(at(spec, "podSets"), "size(self) > 0", "podSets cannot be empty");
        rule(spec, "self == oldSelf", "a request cannot be changed; delete it and make another");
    }

    /** No rule can see annotations, so none demands the fields that a launch template of the user's own makes needless. */
    static void ofClass(ObjectNode spec) {
        rule(spec, "!(has(self.role) && has(self.instanceProfile))", "give role or instanceProfile, and not both");
        Stream.of("role", "instanceProfile", "subnetSelectorTerms", "securityGroupSelectorTerms", "amiSelectorTerms")
                .forEach(field -> rule(at(spec, field), "size(self) > 0", field + " cannot be empty"));
        rule(
                spec,
                "!has(self.amiSelectorTerms) || has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))",
                "amiFamily is required when no term is an alias");
        rule(
                spec,
                "!has(self.amiSelectorTerms) || !has(self.amiFamily) || self.amiFamily == 'Custom' || self.amiSelectorTerms.all(term, !has(term.alias) || term.alias.startsWith(self.amiFamily.lowerAscii() + '@'))",
                "amiFamily must be that of the alias, or Custom");
        rule(
                at(spec, "amiSelectorTerms"),
                "size(self) == 1 || !self.exists(term, has(term.alias))",
                "an alias must be the only term");
        rule(
                at(spec, "amiSelectorTerms[].alias"),
                "self.matches('^((al2|al2023|bottlerocket)@.+|windows20(19|22|25)@latest)$')",
                "an alias is al2, al2023 or bottlerocket with @ and a version, or windows2019, windows2022 or windows2025 with @latest");
        term(at(spec, "amiSelectorTerms[]"), "alias id", "ssmParameter name tags", "owner");
        term(at(spec, "subnetSelectorTerms[]"), "id", "tags", "");
        term(at(spec, "securityGroupSelectorTerms[]"), "id name", "tags", "");
        term(at(spec, "capacityReservationSelectorTerms[]"), "id", "tags instanceMatchCriteria", "ownerID");
        rule(at(spec, "placementGroupSelector"), "has(self.id) != has(self.name)", "give either id or name");
        rule(
                at(spec, "blockDeviceMappings"),
                "size(self.filter(mapping, has(mapping.rootVolume) && mapping.rootVolume)) <= 1",
                "only one mapping can be the rootVolume");
        ObjectNode ebs = at(spec, "blockDeviceMappings[].ebs");
        rule(ebs, "has(self.volumeSize) || has(self.snapshotID)", "give volumeSize or snapshotID");
        rule(
                ebs,
                "!has(self.volumeInitializationRate) || has(self.snapshotID)",
                "volumeInitializationRate needs snapshotID");
        rule(
                at(spec, "connectionTracking"),
                any("tcpEstablishedTimeout udpStreamTimeout udpTimeout"),
                "give at least one timeout");
        ObjectNode interfaces = at(spec, "networkInterfaces");
        rule(
                interfaces,
                "size(self) == 0 || self.exists(one, one.networkCardIndex == 0 && one.deviceIndex == 0 && one.interfaceType == 'interface')",
                "card 0 needs an interface as its device 0");
        rule(
                interfaces,
                "self.all(one, self.exists_one(other, other.networkCardIndex == one.networkCardIndex && (other.deviceIndex == one.deviceIndex || (other.interfaceType == 'efa-only' && one.interfaceType == 'efa-only'))))",
                "a card can have one interface for each deviceIndex, and one that is efa-only");
        rule(
                at(spec, "tags"),
                "self.all(key, key != '' && !key.startsWith('kubernetes.io/cluster') && !(key in ['eks:eks-cluster-name', 'karpenter.sh/nodepool', 'karpenter.sh/nodeclaim', 'karpenter.k8s.aws/ec2nodeclass']))",
                "a tag's key is empty or reserved");
    }

    private static void ofRequirement(ObjectNode requirement, boolean mayNamePool) {
        rule(
                at(requirement, "key"),
                allowedLabel("self", mayNamePool),
                "this label is reserved for Kubernetes or Karpenter");
        rule(
                requirement,
                "self.operator != 'In' || (has(self.values) && size(self.values) >= self.?minValues.orValue(1))",
                "In needs at least one value, and at least minValues of them");
        rule(
                requirement,
                "!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)",
                "Gt, Lt, Gte and Lte need one whole number of zero or more");
    }

    private static String allowedLabel(String key, boolean mayNamePool) {
        String known = Stream.concat(
                        NodeLabels.KARPENTERS.stream(), mayNamePool ? Stream.of(Keys.NODE_POOL) : Stream.empty())
                .collect(Collectors.joining("', '", "['", "']"));
        return "%1$s in %2$s || !(%1$s == '%3$s' || %1$s.matches('^[^/]*karpenter[.](sh|k8s[.]aws)/'))"
                .formatted(key, known, Keys.HOSTNAME);
    }

    /** Each argument lists field names, as in {@link ClassReader}. */
    private static void term(ObjectNode term, String alone, String together, String narrowing) {
        rule(term, any(alone + " " + together), "give one of: " + alone + " " + together);
        for (String field : PodSpecReader.words(alone)) {
            String others = PodSpecReader.words(alone + " " + together + " " + narrowing).stream()
                    .filter(other -> !other.equals(field))
                    .collect(Collectors.joining(" "));
            rule(term, "!has(self.%s) || !(%s)".formatted(field, any(others)), field + " must stand alone in its term");
        }
        rule(at(term, "tags"), "self.all(key, key != '' && self[key] != '')", "a tag's key and value cannot be empty");
    }

    private static String any(String fields) {
        return PodSpecReader.words(fields).stream()
                .map(field -> "has(self." + field + ")")
                .collect(Collectors.joining(" || "));
    }

    /** The schema at a path such as {@code disruption.budgets[]}. */
    private static ObjectNode at(ObjectNode schema, String path) {
        return (ObjectNode) schema.requiredAt(
                "/properties/" + path.replace(".", "/properties/").replace("[]", "/items"));
    }

    private static void rule(ObjectNode schema, String rule, String message) {
        schema.withArrayProperty("x-kubernetes-validations")
                .addObject()
                .put("rule", rule)
                .put("message", message);
    }
}
