package sh.tenon.ops.doctor;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.explain.LaunchBlockers;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pool.CapacityBuffer;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.infra.aws.EksIamLookups;
import sh.tenon.infra.ec2.Ec2CloudProvider;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.NodeRoles;

/** The checks of {@code tenon doctor} on whether each pool could launch a node, now and after a Kubernetes upgrade. */
final class LaunchChecks {
    /** How many minor versions a kubelet may be behind its API server. */
    private static final int MAX_SKEW = 3;

    private static final String CORRECT_IT = "Correct it; `tenon validate -f FILE` checks it offline.";

    private static final String FIND_THE_POLICY =
            "If your own credentials may launch instances, look for a service control policy, and decode the message with `aws sts decode-authorization-message`.";
    private static final Pattern MINOR = Pattern.compile("v?1\\.(\\d{1,3}).*");

    private final ClusterSession session;
    private @Nullable KarpenterResources definitions;
    private @Nullable List<ResolvedClass> resolved;

    LaunchChecks(ClusterSession session) {
        this.session = session;
    }

    List<DoctorFinding> pools() {
        var findings = new ArrayList<DoctorFinding>();
        KarpenterResources all = definitions();
        all.rejected()
                .forEach(rejected -> findings.add(DoctorFinding.failure(
                        "%s %s is invalid: %s".formatted(rejected.kind(), rejected.name(), rejected.reason()),
                        CORRECT_IT)));
        for (NodePool pool : all.pools()) {
            String name = pool.template().nodeClass();
            if (all.classes().stream().noneMatch(nodeClass -> nodeClass.name().equals(name))
                    && all.rejection(KarpenterResources.CLASS, name).isEmpty()) {
                findings.add(DoctorFinding.failure(
                        "pool %s names class %s, which does not exist".formatted(pool.name(), name),
                        "Create that EC2NodeClass, or correct the pool's nodeClassRef."));
            }
        }
        all.pools().forEach(pool -> findings.addAll(ignored("pool " + pool.name(), pool.ignoredFields())));
        all.classes()
                .forEach(nodeClass -> findings.addAll(ignored("class " + nodeClass.name(), nodeClass.ignoredFields())));
        for (NodeOverlay overlay : all.overlays()) {
            findings.addAll(ignored("overlay " + overlay.name(), overlay.ignoredFields()));
            if (!overlay.error().isEmpty())
                findings.add(DoctorFinding.failure(
                        "overlay %s is invalid: %s".formatted(overlay.name(), overlay.error()), CORRECT_IT));
        }
        for (CapacityBuffer buffer : all.buffers()) {
            if (!buffer.message().isEmpty())
                findings.add(DoctorFinding.warning(
                        "buffer %s/%s: %s".formatted(buffer.namespace(), buffer.name(), buffer.message()), CORRECT_IT));
        }
        session.missingPools()
                .forEach(detail -> findings.add(DoctorFinding.failure(detail, ClusterSession.APPLY_POOLS_AGAIN)));
        if (all.pools().isEmpty() && findings.isEmpty())
            findings.add(DoctorFinding.warning(
                    "there is no pool, so nothing will be launched", "Apply a NodePool and an EC2NodeClass."));
        return findings;
    }

    List<DoctorFinding> classes() {
        return resolved().stream()
                .flatMap(nodeClass -> nodeClass.conditions().stream()
                        .filter(condition -> !condition.isTrue())
                        .map(condition -> DoctorFinding.failure(
                                "class %s: %s".formatted(nodeClass.spec().name(), condition.message()),
                                remedy(condition.type()))))
                .toList();
    }

    List<DoctorFinding> spotRole() {
        Map<String, String> spot = Map.of(Keys.CAPACITY_TYPE, CapacityType.SPOT.label());
        boolean needed = definitions().pools().stream()
                .anyMatch(pool -> Requirement.allMatch(
                        pool.requirements().stream()
                                .filter(requirement -> spot.containsKey(requirement.key()))
                                .toList(),
                        spot));
        if (!needed
                || EksIamLookups.role(session.aws(), "AWSServiceRoleForEC2Spot").isPresent()) return List.of();
        return List.of(
                DoctorFinding.warning(
                        "the account lacks the service-linked role AWSServiceRoleForEC2Spot, which the first spot launch will try to make",
                        "If a policy forbids that, run `aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`."));
    }

    List<DoctorFinding> permission() {
        var findings = new ArrayList<DoctorFinding>();
        for (ResolvedClass nodeClass : resolved()) {
            String name = nodeClass.spec().name();
            if (nodeClass.fault().isPresent()) {
                findings.add(DoctorFinding.warning(
                        "class %s is not ready, so no dry run was made".formatted(name),
                        "Repair the class, and run this again."));
                continue;
            }
            new NodeRoles(session)
                    .fault(nodeClass.spec())
                    .ifPresent(fault -> findings.add(DoctorFinding.failure(
                            "class %s: %s".formatted(name, fault),
                            "Run that command, or give the class the role that connect made.")));
            Ec2CloudProvider.DryRun dryRun = session.cloud().dryRun(nodeClass);
            String refuses = "EC2 refuses a dry run for class " + name + ": ";
            dryRun.fleetRefusal()
                    .map(why -> DoctorFinding.failure(refuses + why, FIND_THE_POLICY))
                    // A dry run knows less than a launch, so a policy may deny the one and allow the other.
                    .or(() ->
                            dryRun.instanceRefusal().map(why -> DoctorFinding.warning(refuses + why, FIND_THE_POLICY)))
                    .ifPresent(findings::add);
        }
        // What the reconciler's own credentials have met.
        session.state().all(PoolHealth.class).stream()
                .flatMap(health -> LaunchBlockers.of(health).stream())
                .forEach(cause -> findings.add(DoctorFinding.warning(cause.cause(), cause.fix())));
        return findings;
    }

    List<DoctorFinding> upgrade(String version) {
        var findings = new ArrayList<DoctorFinding>();
        for (NodeClass nodeClass : definitions().classes()) {
            if (AmiAlias.of(nodeClass).isEmpty()) {
                findings.add(DoctorFinding.warning(
                        "class %s names its own AMIs, which do not follow the cluster's version"
                                .formatted(nodeClass.name()),
                        "Select AMIs for " + version + " once the control plane has it."));
                continue;
            }
            session.cloud()
                    .missingImages(nodeClass, version)
                    .ifPresent(why -> findings.add(DoctorFinding.failure(
                            "class %s would have no AMI: %s".formatted(nodeClass.name(), why),
                            "Before the upgrade, change its alias to a family and release that exist for " + version
                                    + ".")));
        }
        long behind = session.kubernetes().call(client -> client.nodes().list()).getItems().stream()
                .map(node -> minor(
                        node.getStatus().getNodeInfo() == null
                                ? ""
                                : node.getStatus().getNodeInfo().getKubeletVersion()))
                .filter(kubelet -> kubelet.isPresent() && minor(version).orElseThrow() - kubelet.getAsInt() > MAX_SKEW)
                .count();
        if (behind > 0)
            findings.add(DoctorFinding.failure(
                    "%s would be more than three versions behind".formatted(TextFormat.count(behind, "node")),
                    "Replace them first, by moving their classes to newer AMIs."));
        return findings;
    }

    private static OptionalInt minor(String version) {
        Matcher match = MINOR.matcher(version);
        return match.matches() ? OptionalInt.of(Integer.parseInt(match.group(1))) : OptionalInt.empty();
    }

    private static String remedy(String condition) {
        return switch (condition) {
            case "SubnetsReady" -> "Tag the subnets, or correct spec.subnetSelectorTerms.";
            case "SecurityGroupsReady" -> "Tag the security groups, or correct spec.securityGroupSelectorTerms.";
            case "AMIsReady" -> "Correct spec.amiSelectorTerms.";
            case "InstanceProfileReady" ->
                "Use the role that `tenon connect` prints, or give your own an access entry.";
            default ->
                "Correct the class; `kubectl describe ec2nodeclass` shows the same condition, " + condition + ".";
        };
    }

    private KarpenterResources definitions() {
        if (definitions == null) definitions = session.cluster().definitions();
        return definitions;
    }

    private List<ResolvedClass> resolved() {
        if (resolved == null) {
            String dns = session.cluster().clusterDns().orElse(null);
            resolved = definitions().classes().stream()
                    .map(nodeClass -> session.cloud().resolve(nodeClass, dns, false))
                    .toList();
        }
        return resolved;
    }

    private static List<DoctorFinding> ignored(String object, List<String> fields) {
        return fields.stream()
                .map(field -> DoctorFinding.warning(object + ": " + field, CORRECT_IT))
                .toList();
    }
}
