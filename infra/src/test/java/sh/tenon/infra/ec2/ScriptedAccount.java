package sh.tenon.infra.ec2;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.ScriptedAws;
import sh.tenon.infra.aws.ScriptedAws.Answer;
import sh.tenon.infra.catalog.CatalogFile;

/** A scripted account in which the class {@link #CLASS} is ready, and a clock that tests move. */
final class ScriptedAccount {
    static final SelectorTerm TAGGED =
            SelectorTermBuilder.builder().tags(Map.of("discovery", "prod")).build();
    static final NodeClass CLASS = NodeClass.builder("default", AmiFamily.AL2023)
            .amiTerms(
                    List.of(SelectorTermBuilder.builder().alias("al2023@latest").build()))
            .subnetTerms(List.of(TAGGED))
            .securityGroupTerms(List.of(TAGGED))
            .role("node")
            .build();
    static final CloudProvider.Boot BOOT =
            new CloudProvider.Boot(Map.of(Keys.NODE_POOL, "default"), List.of(Taint.UNREGISTERED));
    static final String TAGS = "<tagSet><item><key>discovery</key><value>prod</value></item></tagSet>";
    static final String IPV6 =
            "<ipv6CidrBlockAssociationSet><item><ipv6CidrBlockState><state>associated</state></ipv6CidrBlockState></item></ipv6CidrBlockAssociationSet>";
    static final String ROLE = "<RoleName>node</RoleName><Arn>arn:aws:iam::123456789012:role/path/node</Arn>";
    private static final Catalog CATALOG = new Catalog(
            "us-east-1",
            Stream.of("m5.large", "m5a.large", "m5.xlarge", "m6g.large", "c5n.18xlarge")
                    .map(name -> CatalogFile.bundled().type(name).orElseThrow())
                    .toList(),
            true,
            List.of());

    final ScriptedAws aws = new ScriptedAws();
    /** The XML of each template, by id. */
    final Map<String, String> templates = new ConcurrentHashMap<>();

    final AwsClients clients = aws.clients("us-east-1");
    Instant now = Instant.parse("2026-12-01T00:00:00Z");
    final Ec2CloudProvider cloud = coldCloud();
    private final AtomicInteger made = new AtomicInteger();

    ScriptedAccount() {
        cluster("'ipFamily':'ipv4','serviceIpv4Cidr':'172.20.0.0/16'");
        accessEntry("EC2_LINUX");
        aws.on("DescribeSubnets", Answer.ec2("<subnetSet>" + subnet("a", 10) + subnet("b", 200) + "</subnetSet>"))
                .on(
                        "DescribeSecurityGroups",
                        Answer.ec2(
                                "<securityGroupInfo><item><groupId>sg-1</groupId><vpcId>vpc-1</vpcId><groupName>nodes</groupName>"
                                        + TAGS + "</item></securityGroupInfo>"))
                .on(
                        "GetParameters",
                        Answer.json(
                                200,
                                "{'Parameters':[{'Name':'/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id','Value':'ami-1'}]}"))
                .on(
                        "DescribeImages",
                        Answer.ec2(
                                "<imagesSet>" + image("ami-1", "x86_64", "2026-11-01", "2028-11-01") + "</imagesSet>"))
                .on("GetInstanceProfile", Answer.iamError(404, "NoSuchEntity"))
                .on("GetRole", Answer.iam("GetRole", "<Role>" + ROLE + "</Role>"))
                .on("DescribeInstances", Answer.ec2(""))
                .on("RunInstances", Answer.ec2(""))
                .on(
                        "DescribeLaunchTemplates",
                        call -> Answer.ec2(templates.values().stream()
                                .map(xml -> "<item>" + xml + "</item>")
                                .collect(Collectors.joining("", "<launchTemplates>", "</launchTemplates>"))))
                .on("CreateLaunchTemplate", this::createTemplate)
                .on("DeleteLaunchTemplate", call -> Answer.ec2(templates.remove(call.get("LaunchTemplateId"))));
        for (String action : List.of(
                "CreateInstanceProfile",
                "AddRoleToInstanceProfile",
                "RemoveRoleFromInstanceProfile",
                "DeleteInstanceProfile",
                "ListInstanceProfiles")) {
            aws.on(action, Answer.iam(action, ""));
        }
    }

    Ec2CloudProvider coldCloud() {
        return new Ec2CloudProvider(clients, () -> CATALOG, "tenon", "prod", () -> now);
    }

    void cluster(String network) {
        aws.on(
                "DescribeCluster",
                Answer.json(
                        200,
                        ("{'cluster':{'name':'prod','arn':'arn:prod','createdAt':1700000000,'version':'1.34','endpoint':'https://prod.invalid',"
                                        + "'resourcesVpcConfig':{'vpcId':'vpc-1'},'certificateAuthority':{'data':'Y2E='},'kubernetesNetworkConfig':{%s}}}")
                                .formatted(network)));
    }

    void accessEntry(String type) {
        aws.on(
                "DescribeAccessEntry",
                type == null
                        ? Answer.json(404, "{'__type':'ResourceNotFoundException'}")
                        : Answer.json(200, "{'accessEntry':{'type':'" + type + "'}}"));
    }

    ResolvedClass resolve(NodeClass spec) {
        return cloud.resolve(spec, null, true);
    }

    /** The first offering of each of these types. */
    static List<LaunchOption> choices(ResolvedClass resolved, String... types) {
        return Stream.of(types)
                .map(name -> resolved.types().stream()
                        .filter(type -> type.name().equals(name))
                        .findFirst()
                        .orElseThrow())
                .map(type -> new LaunchOption(type, type.offerings().get(0)))
                .toList();
    }

    static String image(String id, String arch, String created, String deprecated) {
        return "<item><imageId>%s</imageId><architecture>%s</architecture><creationDate>%sT00:00:00.000Z</creationDate><deprecationTime>%sT00:00:00.000Z</deprecationTime></item>"
                .formatted(id, arch, created, deprecated);
    }

    static String subnet(String zone, int free) {
        return "<item><subnetId>subnet-%1$s</subnetId><vpcId>vpc-1</vpcId><state>available</state><availabilityZone>us-east-1%1$s</availabilityZone><availableIpAddressCount>%2$d</availableIpAddressCount>%3$s</item>"
                .formatted(zone, free, IPV6 + TAGS);
    }

    private Answer createTemplate(ScriptedAws.Call call) {
        String id = "lt-" + made.incrementAndGet();
        List<String> keys = call.matching("TagSpecification.*Key");
        List<String> values = call.matching("TagSpecification.*Value");
        String tags = IntStream.range(0, keys.size())
                .mapToObj(i -> "<item><key>%s</key><value>%s</value></item>".formatted(keys.get(i), values.get(i)))
                .collect(Collectors.joining());
        templates.put(
                id,
                "<launchTemplateId>%s</launchTemplateId><launchTemplateName>%s</launchTemplateName><createTime>%s</createTime><tagSet>%s</tagSet>"
                        .formatted(id, call.get("LaunchTemplateName"), now, tags));
        return Answer.ec2("<launchTemplate>" + templates.get(id) + "</launchTemplate>");
    }
}
