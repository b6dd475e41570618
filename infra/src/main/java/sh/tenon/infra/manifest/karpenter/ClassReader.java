package sh.tenon.infra.manifest.karpenter;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeClass.ConnectionTracking;
import sh.tenon.core.nodeclass.NodeClass.MetadataOptions;
import sh.tenon.core.nodeclass.NodeClass.NetworkInterface;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.UserDataCapacity;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.objects.PodSpecReader;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.userdata.UserDataCapacityReader;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Reads an {@code EC2NodeClass}. The result means something only if the object's report holds no error. */
public final class ClassReader {
    private static final List<String> ALIASES = ClassSchema.FAMILIES.stream()
            .filter(family -> !family.equals(AmiFamily.CUSTOM.spelling()))
            .map(family -> family.toLowerCase(Locale.ROOT))
            .toList();
    public static final Pattern RESERVED_TAG = Pattern.compile(
            "(?i:aws:).*|tenon\\.sh/.*|kubernetes\\.io/cluster/.*|eks:eks-cluster-name|karpenter\\.sh/node(pool|claim)|karpenter\\.k8s\\.aws/ec2nodeclass");
    private static final Schema.Text LAUNCH_TEMPLATE = Schema.text(
            "[A-Za-z0-9()./_-]{3,128}(:([1-9][0-9]{0,8}|[$]Latest|[$]Default))?",
            "a launch template's name or id, optionally followed by :3, :$Latest or :$Default");
    private static final JsonMapper PLAIN = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
            .build();

    private static final int LARGEST_VOLUME_GIB = 65_536;

    private ClassReader() {}

    static NodeClass read(FieldCursor object) {
        CommonSchema.check(object, ClassSchema.SPEC, ClassSchema::home);
        FieldCursor spec = object.get("spec");
        FieldCursor annotations = Metadata.annotations(object);
        Annotations.reportUnknown(annotations, Annotations.OF_CLASSES);
        String launchTemplate = annotations.get(Annotations.LAUNCH_TEMPLATE).text();
        if (launchTemplate != null) LAUNCH_TEMPLATE.check(annotations.get(Annotations.LAUNCH_TEMPLATE), launchTemplate);
        if (spec.json().isObject()) checkRequired(spec, launchTemplate != null);
        AmiFamily family = family(spec);
        String name = Metadata.name(object);
        FieldCursor placement = spec.get("placementGroupSelector");
        FieldCursor nested = spec.get("cpuOptions").get("nestedVirtualization");
        return NodeClass.builder(name, family)
                .uid(Metadata.uid(object, name))
                .generation(Metadata.generation(object))
                .deleting(Metadata.deletedAt(object) != null)
                .amiTerms(spec.get("amiSelectorTerms")
                        .map(term -> term(term, "alias id ssmParameter", "name tags", "owner")))
                .subnetTerms(spec.get("subnetSelectorTerms").map(term -> term(term, "id", "tags", "")))
                .securityGroupTerms(
                        spec.get("securityGroupSelectorTerms").map(term -> term(term, "id name", "tags", "")))
                .reservationTerms(spec.get("capacityReservationSelectorTerms")
                        .map(term -> term(term, "id", "tags instanceMatchCriteria", "ownerID")))
                .placementGroup(placement.isSet() ? term(placement, "id", "name", "") : null)
                .role(spec.get("role").textIfAny())
                .instanceProfile(spec.get("instanceProfile").textIfAny())
                .kubelet(KubeletReader.read(spec.get("kubelet")))
                .blockDevices(blockDevices(spec.get("blockDeviceMappings")))
                .raid0(spec.get("instanceStorePolicy").hasContent())
                .metadataOptions(metadataOptions(spec.get("metadataOptions")))
                .networkInterfaces(networkInterfaces(spec.get("networkInterfaces")))
                .connectionTracking(connectionTracking(spec.get("connectionTracking")))
                .nestedVirtualization(nested.hasContent() ? nested.text("").equals("enabled") : null)
                .plain(plainFields(spec))
                .tags(tags(spec.get("tags")))
                .userData(spec.get("userData").textIfAny())
                .userDataCapacity(
                        launchTemplate == null
                                ? UserDataCapacityReader.read(
                                        family, spec.get("userData").text(""))
                                : UserDataCapacity.NONE)
                .launchTemplate(launchTemplate)
                .minImageAge(requireNonNullElse(
                        annotations.get(Annotations.MIN_AMI_AGE).duration(), Duration.ZERO))
                .podNetwork(Annotations.podNetwork(annotations.get(Annotations.POD_NETWORK)))
                .ignoredFields(object.report().ignored())
                .build();
    }

    private static NodeClass.PlainFields plainFields(FieldCursor spec) {
        ObjectNode set = PLAIN.createObjectNode();
        spec.entries().forEach((name, field) -> {
            if (field.hasContent()) set.set(name, field.json());
        });
        try {
            return PLAIN.treeToValue(ClassSchema.SPEC.typed(set), NodeClass.PlainFields.class);
        } catch (JacksonException reportedByTheSchema) {
            return PLAIN.treeToValue(PLAIN.createObjectNode(), NodeClass.PlainFields.class);
        }
    }

    /** A launch template of the user's own brings its image, security groups and instance profile with it. */
    private static void checkRequired(FieldCursor spec, boolean ownTemplate) {
        if (spec.get("subnetSelectorTerms").isSet())
            require(spec, "subnetSelectorTerms", "{tags: {karpenter.sh/discovery: CLUSTER}}");
        boolean role = spec.get("role").hasContent();
        boolean profile = spec.get("instanceProfile").hasContent();
        if (role && profile) spec.get("instanceProfile").error("cannot be set together with role; remove one of them");
        if (ownTemplate) return;
        require(spec, "amiSelectorTerms", "{alias: al2023@latest}");
        require(spec, "securityGroupSelectorTerms", "{tags: {karpenter.sh/discovery: CLUSTER}}");
        if (!role && !profile && !misspelt(spec, "role") && !misspelt(spec, "instanceProfile")) {
            spec.get("role").error("is required; name the nodes' IAM role, or give instanceProfile instead");
        }
    }

    private static void require(FieldCursor spec, String name, String example) {
        if (!spec.get(name).hasContent() && !misspelt(spec, name))
            spec.get(name).error("is required; add a term such as " + example);
    }

    /** In a file, a misspelt field is an error already, and one error is enough. */
    private static boolean misspelt(FieldCursor spec, String name) {
        List<String> known = ClassSchema.SPEC.names();
        return !spec.report().inCluster()
                && spec.entries().keySet().stream()
                        .anyMatch(typed -> !known.contains(typed)
                                && DidYouMean.nearest(typed, known).equals(Optional.of(name)));
    }

    private static AmiFamily family(FieldCursor spec) {
        FieldCursor stated = spec.get("amiFamily");
        List<FieldCursor> terms = spec.get("amiSelectorTerms").items();
        Optional<FieldCursor> alias = terms.stream()
                .map(term -> term.get("alias"))
                .filter(FieldCursor::hasContent)
                .findFirst();
        Optional<AmiFamily> given = named(stated.text(""));
        if (alias.isEmpty()) {
            if (!stated.hasContent() && !terms.isEmpty())
                stated.error(
                        "is required when no term is an alias; use one of " + String.join(", ", ClassSchema.FAMILIES));
            return given.orElse(AmiFamily.CUSTOM);
        }
        String text = alias.get().text("");
        String prefix = text.replaceFirst("(?s)@.*", "");
        if (terms.size() > 1) alias.get().error("must be the only term; remove the others, or it");
        if (!ALIASES.contains(prefix)) {
            alias.get()
                    .invalid(
                            prefix,
                            "one of " + String.join(", ", ALIASES) + ", then @ and a version"
                                    + DidYouMean.hint(prefix, ALIASES));
            return given.orElse(AmiFamily.CUSTOM);
        }
        if (prefix.startsWith("windows") && !text.endsWith("@latest"))
            alias.get().invalid(prefix + "@latest, because Windows images cannot be pinned");
        AmiFamily implied = named(prefix).orElseThrow();
        if (given.isPresent() && given.get() != implied && given.get() != AmiFamily.CUSTOM) {
            stated.invalid(implied.spelling() + " or Custom, to go with the alias " + text);
        }
        return given.orElse(implied);
    }

    private static Optional<AmiFamily> named(String name) {
        return Arrays.stream(AmiFamily.values())
                .filter(family -> family.spelling().equalsIgnoreCase(name))
                .findFirst();
    }

    /**
     * Each argument lists field names. No other field is read, so one that a cluster tolerates cannot change the term.
     *
     * @param alone each selects by itself, and allows no other
     * @param together these select, in any combination
     * @param narrowing only narrows what others select
     */
    private static SelectorTerm term(FieldCursor term, String alone, String together, String narrowing) {
        List<String> selecting = PodSpecReader.words(alone + " " + together);
        List<String> set = PodSpecReader.words(alone + " " + together + " " + narrowing).stream()
                .filter(name -> term.get(name).hasContent())
                .toList();
        if (set.stream().noneMatch(selecting::contains))
            term.error("selects nothing; give one of " + String.join(", ", selecting));
        for (String name : PodSpecReader.words(alone)) {
            if (set.contains(name) && set.size() > 1)
                term.error("has " + String.join(" and ", set) + ", but " + name
                        + " must stand alone; make them separate terms");
        }
        Function<String, FieldCursor> own = name -> set.contains(name) ? term.get(name) : term.get("");
        own.apply("tags").entries().values().forEach(value -> {
            if (!value.hasContent()) value.error("is empty; give a value, or \"*\" for any");
        });
        return new SelectorTerm(
                own.apply("id").text(),
                own.apply("name").text(),
                own.apply("tags").textMap(),
                own.apply(narrowing).text(),
                own.apply("alias").text(),
                own.apply("ssmParameter").text(),
                own.apply("instanceMatchCriteria").text());
    }

    private static List<BlockDevice> blockDevices(FieldCursor mappings) {
        var names = new HashSet<String>();
        var roots = new ArrayList<String>();
        return mappings.map(mapping -> {
            BlockDevice device = blockDevice(mapping);
            if (!names.add(device.deviceName()))
                mapping.get("deviceName").error(device.deviceName() + " is mapped twice; keep one");
            if (device.rootVolume()) {
                if (!roots.isEmpty()) mapping.get("rootVolume").error("is true for " + roots.get(0) + " too; keep one");
                roots.add(device.deviceName());
            }
            return device;
        });
    }

    private static BlockDevice blockDevice(FieldCursor mapping) {
        FieldCursor ebs = mapping.get("ebs");
        FieldCursor size = ebs.get("volumeSize");
        FieldCursor snapshot = ebs.get("snapshotID");
        if (ebs.isSet() && !size.hasContent() && !snapshot.hasContent())
            ebs.error("has no size; give volumeSize, or a snapshotID to take it from");
        if (snapshot.hasContent() && !snapshot.text("").matches("snap-[0-9a-z]+"))
            snapshot.invalid("an id such as snap-0123456789abcdef0");
        if (ebs.get("volumeInitializationRate").isSet() && !snapshot.hasContent()) {
            ebs.get("volumeInitializationRate").error("applies only to a snapshot; give snapshotID, or remove it");
        }
        long gib = size.hasContent() ? -Math.floorDiv(-size.quantity(Resources.MEMORY), Resources.GIB) : 0;
        if (gib > LARGEST_VOLUME_GIB) size.invalid("at most 64Ti");
        return new BlockDevice(
                mapping.get("deviceName").text(""),
                mapping.get("rootVolume").isTrue(),
                gib == 0 ? null : (int) gib,
                snapshot.textIfAny(),
                ebs.get("volumeType").textIfAny(),
                ebs.get("iops").integer(),
                ebs.get("throughput").integer(),
                ebs.get("encrypted").bool(),
                ebs.get("kmsKeyID").textIfAny(),
                ebs.get("deleteOnTermination").bool(),
                ebs.get("volumeInitializationRate").integer());
    }

    private static MetadataOptions metadataOptions(FieldCursor field) {
        return new MetadataOptions(
                field.get("httpEndpoint").text("enabled").equals("enabled"),
                field.get("httpProtocolIPv6").text("disabled").equals("enabled"),
                field.get("httpPutResponseHopLimit").integer(1),
                field.get("httpTokens").text("required").equals("required"));
    }

    private static List<NetworkInterface> networkInterfaces(FieldCursor list) {
        var interfaces = new ArrayList<NetworkInterface>();
        var slots = new HashSet<List<Integer>>();
        var cardsWithEfa = new HashSet<Integer>();
        for (FieldCursor item : list.items()) {
            var added = new NetworkInterface(
                    item.get("networkCardIndex").integer(0),
                    item.get("deviceIndex").integer(0),
                    item.get("interfaceType").text("").equals("efa-only"));
            if (!slots.add(List.of(added.networkCardIndex(), added.deviceIndex()))) {
                item.error("has the same card and device as an earlier one; change deviceIndex");
            } else if (added.efaOnly() && !cardsWithEfa.add(added.networkCardIndex())) {
                item.error("is a second efa-only interface on its card; keep one for each card");
            }
            interfaces.add(added);
        }
        if (!interfaces.isEmpty() && !interfaces.contains(new NetworkInterface(0, 0, false))) {
            list.error("has no primary interface; add {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}");
        }
        return interfaces;
    }

    private static @Nullable ConnectionTracking connectionTracking(FieldCursor field) {
        if (!field.isSet()) return null;
        if (!field.hasContent()) field.error("is empty; give tcpEstablishedTimeout, udpStreamTimeout or udpTimeout");
        return new ConnectionTracking(
                field.get("tcpEstablishedTimeout").integer(),
                field.get("udpStreamTimeout").integer(),
                field.get("udpTimeout").integer());
    }

    private static Map<String, String> tags(FieldCursor tags) {
        tags.entries().forEach((key, tag) -> {
            if (RESERVED_TAG.matcher(key).matches())
                tag.error("is a reserved tag, which tells who owns an instance; remove it");
        });
        return tags.textMap();
    }
}
