package sh.tenon.infra.manifest.karpenter;

import static sh.tenon.infra.manifest.karpenter.Schema.atLeast;
import static sh.tenon.infra.manifest.karpenter.Schema.field;
import static sh.tenon.infra.manifest.karpenter.Schema.flag;
import static sh.tenon.infra.manifest.karpenter.Schema.integer;
import static sh.tenon.infra.manifest.karpenter.Schema.listOf;
import static sh.tenon.infra.manifest.karpenter.Schema.mapOf;
import static sh.tenon.infra.manifest.karpenter.Schema.object;
import static sh.tenon.infra.manifest.karpenter.Schema.oneOf;
import static sh.tenon.infra.manifest.karpenter.Schema.required;
import static sh.tenon.infra.manifest.karpenter.Schema.text;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import sh.tenon.core.nodeclass.AmiFamily;

/** The fields of an {@code EC2NodeClass}. Rules that join two fields are in {@link ClassReader}. */
public final class ClassSchema {
    public static final String GROUP = "karpenter.k8s.aws";
    static final List<String> FAMILIES =
            Arrays.stream(AmiFamily.values()).map(AmiFamily::spelling).toList();

    private static final Schema SWITCH = oneOf("enabled", "disabled");
    private static final Schema.Text TAG_KEY =
            text(".+", "a tag key of one line").atMost(128);
    private static final Schema.Property TAGS = field(
            "tags",
            new Schema.Entries(TAG_KEY, text().atMost(256), 20),
            "Tags that must all match; the value * matches any.");

    public static final Schema.Fields KUBELET = object(
                    field(
                            "clusterDNS",
                            listOf(text()),
                            "Addresses of the cluster's DNS service. Default: that of kube-system/kube-dns."),
                    field(
                            "maxPods",
                            new Schema.WholeOrText(),
                            "The most pods on a node, as a number or a CEL expression. Default: as many as its network interfaces have addresses for."),
                    field("podsPerCore", atLeast(0), "The most pods for each vCPU."),
                    field(
                            "kubeReserved",
                            mapOf(text().orUnquoted()),
                            "Held back for the kubelet and the runtime: cpu, memory, ephemeral-storage, pid."),
                    field(
                            "systemReserved",
                            mapOf(text().orUnquoted()),
                            "Held back for the operating system: cpu, memory, ephemeral-storage, pid."),
                    field(
                            "evictionHard",
                            mapOf(text().orUnquoted()),
                            "Thresholds at which pods are evicted at once, by signal."),
                    field(
                            "evictionSoft",
                            mapOf(text().orUnquoted()),
                            "Thresholds at which pods are evicted after a grace period, by signal."),
                    field("evictionSoftGracePeriod", mapOf(text()), "The grace period of each soft threshold."),
                    field(
                            "evictionMaxPodGracePeriod",
                            integer(-1, Integer.MAX_VALUE),
                            "The most seconds that a pod gets to stop in a soft eviction."),
                    field("imageGCHighThresholdPercent", integer(0, 100), "The disk use at which images are removed."),
                    field("imageGCLowThresholdPercent", integer(0, 100), "The disk use at which that stops."),
                    field("cpuCFSQuota", flag(), "Whether CPU limits are enforced."))
            .withOthers();

    private static final Schema EBS = object(
            field(
                    "volumeSize",
                    text("[1-9][0-9]{0,4}(Gi|G|Ti|T)", "a whole size in Gi, G, Ti or T, such as 100Gi"),
                    "The size. Default: the snapshot's."),
            field("volumeType", oneOf("gp3", "gp2", "io1", "io2", "st1", "sc1", "standard"), "The EBS volume type."),
            field("snapshotID", text(), "The snapshot to make the volume from."),
            field("iops", atLeast(1), "Provisioned operations a second, for gp3, io1 and io2."),
            field("throughput", atLeast(1), "Provisioned MiB a second, for gp3."),
            field("encrypted", flag(), "Whether the volume is encrypted."),
            field("kmsKeyID", text(), "The KMS key to encrypt it with."),
            field("deleteOnTermination", flag(), "Whether it goes with its instance."),
            field("volumeInitializationRate", integer(100, 300), "MiB a second at which the snapshot is loaded."));

    public static final Schema.Fields SPEC = object(
            field(
                    "amiFamily",
                    new Schema.Choice(FAMILIES),
                    "How the image boots and joins. Default: that of the alias."),
            field(
                    "amiSelectorTerms",
                    listOf(
                            object(
                                    field(
                                            "alias",
                                            text("[a-zA-Z0-9]+@.+", "family@version, such as al2023@latest")
                                                    .atMost(30),
                                            "EKS-optimised images, as family@version."),
                                    field("id", id("ami"), "One image."),
                                    field("name", text(), "Images by name; * is a wildcard."),
                                    field("owner", text(), "An account id, self, amazon or aws-marketplace."),
                                    field("ssmParameter", text(), "An SSM parameter that holds an image's id."),
                                    TAGS),
                            30),
                    "The images to boot; any term may match."),
            field("role", text(), "The nodes' IAM role, for which Tenon keeps an instance profile."),
            field("instanceProfile", text(), "An instance profile of your own, in place of role."),
            required(
                    "subnetSelectorTerms",
                    listOf(object(field("id", id("subnet"), "One subnet."), TAGS), 30),
                    "The subnets to launch in, by tags or id."),
            field(
                    "securityGroupSelectorTerms",
                    listOf(
                            object(
                                    field("id", id("sg"), "One security group."),
                                    field("name", text(), "Security groups by name."),
                                    TAGS),
                            30),
                    "The security groups of every node; any term may match."),
            field(
                    "capacityReservationSelectorTerms",
                    listOf(
                            object(
                                    field("id", id("cr"), "One reservation."),
                                    field(
                                            "ownerID",
                                            text("[0-9]{12}", "an account id of twelve digits"),
                                            "The account that owns the reservations."),
                                    field(
                                            "instanceMatchCriteria",
                                            oneOf("open", "targeted"),
                                            "The kind of reservation."),
                                    TAGS),
                            30),
                    "The capacity reservations to use; any term may match."),
            field(
                    "placementGroupSelector",
                    object(field("id", id("pg"), "The group's id."), field("name", text(), "The group's name.")),
                    "The placement group to launch in."),
            field(
                    "kubelet",
                    KUBELET,
                    "Kubelet settings. AL2023 takes any other field of the kubelet's configuration too."),
            field(
                    "blockDeviceMappings",
                    listOf(
                            object(
                                    required("deviceName", text(), "The device, such as /dev/xvda."),
                                    field("rootVolume", flag(), "Whether the kubelet keeps its data here."),
                                    required("ebs", EBS, "The volume, with a volumeSize or a snapshotID.")),
                            50),
                    "Volumes, in place of all of the family's defaults."),
            field(
                    "instanceStorePolicy",
                    oneOf("RAID0"),
                    "Joins the local disks into one, for pods' ephemeral storage."),
            field(
                    "metadataOptions",
                    object(
                            field("httpEndpoint", SWITCH, "Default: enabled."),
                            field("httpProtocolIPv6", SWITCH, "Default: disabled."),
                            field("httpPutResponseHopLimit", integer(1, 64), "Default: 1, which keeps pods out."),
                            field("httpTokens", oneOf("required", "optional"), "Default: required.")),
                    "Access to the instance metadata service."),
            field(
                    "networkInterfaces",
                    listOf(
                            object(
                                    required("networkCardIndex", atLeast(0), "The network card, from 0."),
                                    required("deviceIndex", atLeast(0), "The position on that card, from 0."),
                                    required(
                                            "interfaceType", oneOf("interface", "efa-only"), "interface or efa-only.")),
                            150),
                    "The interfaces that a node starts with."),
            field(
                    "connectionTracking",
                    object(
                            field("tcpEstablishedTimeout", integer(60, 432_000), "Seconds, for TCP."),
                            field("udpStreamTimeout", integer(60, 180), "Seconds, for UDP streams."),
                            field("udpTimeout", integer(30, 60), "Seconds, for other UDP.")),
                    "Idle timeouts of tracked connections, on Nitro types."),
            field(
                    "cpuOptions",
                    object(field("nestedVirtualization", SWITCH, "Whether nodes can run virtual machines.")),
                    "Processor options."),
            field(
                    "associatePublicIPAddress",
                    flag(),
                    "Whether nodes get a public address. Default: as the subnet says."),
            field(
                    "enclaveOptions",
                    object(required("enabled", flag(), "Whether instances can run Nitro Enclaves.")),
                    "Leaves out the types that cannot."),
            field("ipPrefixCount", atLeast(0), "Address prefixes for the primary interface."),
            field("detailedMonitoring", flag(), "Whether EC2 sends metrics every minute."),
            field("context", text(), "Passed on to EC2 Fleet."),
            field(
                    "tags",
                    new Schema.Entries(TAG_KEY, text().atMost(256), 40),
                    "Tags for instances, volumes and interfaces. EC2 takes 50, and Tenon adds 10."),
            field("userData", text(), "Merged with what joins the node to the cluster, by the family's rules."));

    private static final Schema.Property ID = field("id", text(), "Its id.");
    private static final Schema.Property NAME = field("name", text(), "Its name.");

    static final Schema.Fields STATUS = object(
            CommonSchema.CONDITIONS,
            field(
                    "subnets",
                    listOf(object(ID, field("zone", text(), "Its zone."), field("zoneID", text(), "Its zone's id."))),
                    "The subnets that were found."),
            field("securityGroups", listOf(object(ID, NAME)), "The security groups that were found."),
            field(
                    "amis",
                    listOf(object(ID, NAME)),
                    "The images that were found, each with the requirements of the types that it is for."),
            field("capacityReservations", listOf(object(ID)), "The capacity reservations that were found."),
            field("instanceProfile", text(), "The instance profile that nodes get."));

    private ClassSchema() {}

    /** Where a field belongs that was found elsewhere in a class. */
    public static Optional<String> home(String name) {
        return SPEC.pathOf(name)
                .map(path -> "it belongs at spec." + path)
                .or(() -> PoolSchema.SPEC.pathOf(name).map(path -> "it belongs in the NodePool, at spec." + path));
    }

    private static Schema id(String prefix) {
        return text(prefix + "-[0-9a-z]+", "an id such as " + prefix + "-0123456789abcdef0");
    }
}
