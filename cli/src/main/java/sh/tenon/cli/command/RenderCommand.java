package sh.tenon.cli.command;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import sh.tenon.cli.option.CatalogOption;
import sh.tenon.cli.option.FileOption;
import sh.tenon.cli.option.OptionConverters;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.catalog.TypeLabels;
import sh.tenon.core.cluster.Condition;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.OfflineClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.infra.aws.SdkJson;
import sh.tenon.infra.ec2.LaunchTemplateSpec;
import sh.tenon.infra.userdata.ClusterAccess;
import sh.tenon.infra.userdata.UserData;
import sh.tenon.infra.userdata.UserDataCheck;

/** {@code tenon render}: prints the user data that a node of an {@code EC2NodeClass} would boot with. */
@Command(
        name = "render",
        description = "Print the launch template that a pool's nodes would get, offline.",
        footer = {
            "",
            "The result is the JSON of EC2's CreateLaunchTemplate.",
            "",
            "Examples:",
            "  tenon render -f pool.yaml --instance-type m5.large --kubernetes-version 1.34",
            "  tenon render ... | jq -r .LaunchTemplateData.UserData | base64 -d"
        })
public final class RenderCommand extends Subcommand {
    @Mixin
    final FileOption files = new FileOption();

    @Mixin
    final OutputOption output = OutputOption.usually("json");

    @Option(names = "--instance-type", required = true, paramLabel = "TYPE", description = "Such as m5.large.")
    String instanceType = "";

    @Option(
            names = "--kubernetes-version",
            required = true,
            paramLabel = "VERSION",
            converter = OptionConverters.KubernetesVersion.class,
            description = "The cluster's, such as 1.34.")
    String kubernetesVersion = "";

    @Mixin
    final CatalogOption catalogFile = new CatalogOption();

    @Override
    public Integer call() {
        KarpenterResources definitions = files.read(terminal()).definitions();
        NodePool pool = onlyPool(definitions);
        NodeClass spec = classOf(pool, definitions);
        Catalog catalog = catalogFile.read();
        ResolvedClass resolved = OfflineClass.resolve(spec, catalog, kubernetesVersion);
        Optional<String> fault = resolved.fault().map(Condition::message).or(() -> UserDataCheck.fault(spec, pool));
        if (fault.isPresent()) throw new CommandFailure("EC2NodeClass " + spec.name() + ": " + fault.get());

        NodeType type = resolved.typesFor(pool).stream()
                .filter(candidate -> candidate.name().equals(instanceType))
                .findFirst()
                .orElseThrow(() -> new CommandFailure(whyNot(spec, catalog, kubernetesVersion)));
        LaunchOption choice = choice(pool, type.withImageId(imageReference(resolved, type)));
        var userData = new UserData(spec, ClusterAccess.placeholder(spec), null);
        CloudProvider.Boot boot = UserData.bootOf(pool, choice.offering().capacityType());
        if (!ResolvedClass.allows(pool, TypeLabels.PARTITION, null)
                && !resolved.partitionsFor(pool).isEmpty()) {
            var labels = new TreeMap<>(boot.labels());
            labels.put(TypeLabels.PARTITION, resolved.partitionsFor(pool).get(0));
            boot = new CloudProvider.Boot(labels, boot.taints());
        }
        terminal()
                .json(SdkJson.of(LaunchTemplateSpec.of(resolved, userData, boot, choice, Map.of())
                        .request()));
        terminal()
                .note(
                        "note: the cluster's name, endpoint, certificate and addresses are placeholders, as is all that selectors would find in an account");
        return DONE;
    }

    private static NodePool onlyPool(KarpenterResources definitions) {
        List<String> names = definitions.pools().stream().map(NodePool::name).toList();
        if (names.size() == 1) return definitions.pools().get(0);
        throw new CommandFailure(
                names.isEmpty()
                        ? "the files hold no NodePool that names an EC2NodeClass; give one, with its class"
                        : "the files hold %d pools (%s); give just the one to render"
                                .formatted(names.size(), String.join(", ", names)));
    }

    private static NodeClass classOf(NodePool pool, KarpenterResources definitions) {
        String name = pool.template().nodeClass();
        NodeClass spec = definitions.classes().stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new CommandFailure(
                        "pool %s names the EC2NodeClass %s, which is not in the files; add it with -f"
                                .formatted(pool.name(), name)));
        if (spec.launchTemplate() != null) {
            throw new CommandFailure(
                    "EC2NodeClass %s uses your launch template %s as it is, so Tenon makes none; see it with aws ec2 describe-launch-template-versions"
                            .formatted(name, spec.launchTemplate()));
        }
        return spec;
    }

    private String whyNot(NodeClass spec, Catalog catalog, String version) {
        return catalog.type(instanceType)
                .flatMap(type -> OfflineClass.nodeTypes(spec, catalog, version).whyNot(type, catalog.region()))
                .map(reason -> "EC2NodeClass %s cannot launch %s: %s".formatted(spec.name(), instanceType, reason))
                .orElse(
                        "the catalog has no instance type '%s'; check the spelling, or give a newer catalog with --catalog"
                                .formatted(instanceType));
    }

    /** EC2 resolves an SSM parameter in a template by itself, which says more than a made-up id. */
    private static String imageReference(ResolvedClass resolved, NodeType type) {
        boolean fromParameter = AmiAlias.of(resolved.spec()).isPresent()
                || resolved.spec().amiTerms().get(0).ssmParameter() != null;
        return resolved.images().stream()
                .filter(image -> fromParameter && image.id().equals(type.imageId()))
                .map(image -> "resolve:ssm:" + image.name())
                .findFirst()
                .orElse(type.imageId());
    }

    /** The way the pool would most like to buy the type. */
    private LaunchOption choice(NodePool pool, NodeType type) {
        List<LaunchOption> choices = type.offerings().stream()
                .sorted(Comparator.comparing(Offering::capacityType))
                .map(offering -> new LaunchOption(type, offering))
                .toList();
        List<LaunchOption> allowed = choices.stream()
                .filter(choice -> unmet(pool, choice).noneMatch(it -> it.key().equals(Keys.CAPACITY_TYPE)))
                .toList();
        LaunchOption best = Collections.min(
                allowed.isEmpty() ? choices : allowed,
                Comparator.comparingLong(choice -> unmet(pool, choice).count()));
        unmet(pool, best)
                .findFirst()
                .ifPresent(requirement -> terminal()
                        .warn("pool %s would not launch %s, because it requires %s"
                                .formatted(pool.name(), instanceType, requirement)));
        return best;
    }

    private static Stream<Requirement> unmet(NodePool pool, LaunchOption choice) {
        Map<String, String> labels = choice.nodeLabels(pool, Map.of());
        return pool.requirements().stream()
                .filter(it -> labels.containsKey(it.key()) && !it.admits(labels.get(it.key())));
    }
}
