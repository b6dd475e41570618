package sh.tenon.ops.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.TextFormat;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.EksIamLookups;
import sh.tenon.infra.aws.Wildcards;
import sh.tenon.infra.manifest.yaml.Yaml;
import software.amazon.awssdk.services.cloudformation.model.Stack;
import software.amazon.awssdk.services.iam.model.Role;

/** Checks that nodes can have their roles: that the reconciler may pass a class's role, and that none is taken from under running nodes. */
public final class NodeRoles {

    private final ClusterSession session;

    public NodeRoles(ClusterSession session) {
        this.session = session;
    }

    /** What is wrong, with its remedy. EC2's dry run cannot tell, because it tests the operator who makes the call. A role that does not exist is the class's own fault, and is reported there. */
    public Optional<String> fault(NodeClass nodeClass) {
        return role(nodeClass)
                .filter(role -> !madeForTheStack(role) && !granted(role.arn()))
                .map(role ->
                        "the reconciler may not pass role %s; allow it with `tenon connect %s --pass-role %s`, naming the cluster's other roles too"
                                .formatted(role.roleName(), session.name(), role.arn()));
    }

    /** CloudFormation replaces a role to rename it, and deletes its access entry, after which its kubelets cannot sign in. */
    void requireNoneInUseReplaced(Stack clusterStack, Map<String, String> wanted) {
        Map<String, String> held = CloudFormationStacks.parameters(clusterStack);
        Map<String, String> outputs = CloudFormationStacks.outputs(clusterStack);
        boolean renamed = wanted.containsKey("NodeRoleName")
                && !wanted.get("NodeRoleName").equals(held.get("NodeRoleName"));
        var going = new HashSet<String>();
        if (renamed) going.add(outputs.getOrDefault("NodeRoleName", ""));
        if (renamed || "false".equals(wanted.get("Windows")))
            going.add(outputs.getOrDefault("WindowsNodeRoleName", ""));
        if (going.isEmpty()) return;
        session.instances(Map.of()).stream()
                .filter(instance -> instance.iamInstanceProfile() != null)
                .collect(Collectors.groupingBy(
                        instance -> instance.iamInstanceProfile().arn(), Collectors.counting()))
                .forEach((profile, count) -> roleIn(profile)
                        .map(Role::roleName)
                        .filter(going::contains)
                        .ifPresent(role -> {
                            throw new OperationRefusedException(
                                    "this would delete role %s, and cut off %s. Nothing was changed; move them to another role first"
                                            .formatted(role, TextFormat.count(count, "node")));
                        }));
    }

    private boolean madeForTheStack(Role role) {
        String stack = session.stack().name();
        return role.path().startsWith("/tenon/" + stack + "/")
                || role.path()
                        .startsWith("/tenon-%s/%s/".formatted(session.aws().region(), stack));
    }

    private Optional<Role> roleIn(String instanceProfile) {
        return EksIamLookups.instanceProfile(session.aws(), instanceProfile)
                .flatMap(profile -> profile.roles().stream().findFirst());
    }

    private Optional<Role> role(NodeClass nodeClass) {
        String role = nodeClass.role();
        if (role != null) return EksIamLookups.role(session.aws(), role);
        return Optional.ofNullable(nodeClass.instanceProfile()).flatMap(this::roleIn);
    }

    private boolean granted(String arn) {
        return AwsCalls.find(
                        "iam:GetRolePolicy",
                        () -> session.aws()
                                .iam()
                                .getRolePolicy(request -> request.roleName(
                                                session.stack().output("ReconcilerRoleName"))
                                        .policyName("pass-" + session.name())),
                        EksIamLookups.NOT_IN_IAM)
                .map(policy -> Yaml.parse(
                                URLDecoder.decode(policy.policyDocument().replace("+", "%2B"), UTF_8))
                        .get(0))
                .stream()
                .flatMap(policy -> policy.findValues("Resource").stream())
                .flatMap(resource -> resource.isArray() ? resource.valueStream() : Stream.of(resource))
                .anyMatch(pattern -> Wildcards.matches(pattern.asString(""), arn));
    }
}
