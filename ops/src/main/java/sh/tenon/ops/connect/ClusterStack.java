package sh.tenon.ops.connect;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.stack.StackResources;
import software.amazon.awssdk.services.cloudformation.model.Capability;
import software.amazon.awssdk.services.cloudformation.model.Parameter;
import software.amazon.awssdk.services.cloudformation.model.ResourceStatus;
import software.amazon.awssdk.services.cloudformation.model.Stack;
import software.amazon.awssdk.services.cloudformation.model.StackStatus;

/** One cluster's own CloudFormation stack: its node role, access entries, registration and alarms. */
final class ClusterStack {
    private static final Duration MAX_WAIT = Duration.ofMinutes(15);
    private static final Set<StackStatus> NEVER_WORKED = Set.of(
            StackStatus.ROLLBACK_COMPLETE,
            StackStatus.ROLLBACK_FAILED,
            StackStatus.CREATE_FAILED,
            StackStatus.DELETE_FAILED);

    private final AwsClients aws;
    private final String cluster;
    private final String name;
    private final Consumer<String> progress;

    ClusterStack(ClusterSession session, Consumer<String> progress) {
        this.aws = session.aws();
        this.cluster = session.name();
        this.name = session.stack().name() + "-cluster-" + cluster.replace('_', '-');
        this.progress = progress;
    }

    String name() {
        return name;
    }

    /** Once it is at rest. */
    Optional<Stack> find() {
        Optional<Stack> found = settled();
        String owner = found.map(stack -> CloudFormationStacks.parameters(stack).getOrDefault("ClusterName", ""))
                .orElse(cluster);
        if (!owner.equals(cluster)) {
            throw new OperationRefusedException(
                    "stack %s exists and is not cluster %s's; deploy the per-cluster template under another name (see `tenon connect --print-template`)"
                            .formatted(name, cluster));
        }
        return found;
    }

    /** Creates or updates it, and returns its outputs. A parameter that is not given keeps its value, or if empty gets its default. */
    Map<String, String> deploy(Map<String, String> given, Map<String, String> defaults) {
        Optional<Stack> held = find();
        if (held.isPresent() && NEVER_WORKED.contains(held.get().stackStatus())) {
            delete();
            held = Optional.empty();
        }
        var values = new TreeMap<String, String>(
                held.map(CloudFormationStacks::parameters).orElse(Map.of("RegionalRolePath", "true")));
        defaults.forEach(
                (key, value) -> values.merge(key, value, (kept, fallback) -> kept.isEmpty() ? fallback : kept));
        values.putAll(given);
        List<Parameter> parameters = values.entrySet().stream()
                .map(entry -> Parameter.builder()
                        .parameterKey(entry.getKey())
                        .parameterValue(entry.getValue())
                        .build())
                .toList();
        if (held.isEmpty()) {
            progress.accept("Creating stack " + name);
            AwsCalls.call(
                    "cloudformation:CreateStack",
                    () -> CloudFormationStacks.client(aws)
                            .createStack(request -> request.stackName(name)
                                    .templateBody(StackResources.clusterTemplate())
                                    .parameters(parameters)
                                    .capabilities(Capability.CAPABILITY_NAMED_IAM)));
            return CloudFormationStacks.outputs(reaching(StackStatus.CREATE_COMPLETE));
        }
        try {
            AwsCalls.call(
                    "cloudformation:UpdateStack",
                    () -> CloudFormationStacks.client(aws)
                            .updateStack(request -> request.stackName(name)
                                    .templateBody(StackResources.clusterTemplate())
                                    .parameters(parameters)
                                    .capabilities(Capability.CAPABILITY_NAMED_IAM)));
        } catch (PortFailure e) {
            if (!CloudFormationStacks.says(e, "No updates are to be performed")) throw e;
            progress.accept("Stack " + name + " is up to date");
            return CloudFormationStacks.outputs(held.get());
        }
        progress.accept("Updating stack " + name);
        return CloudFormationStacks.outputs(reaching(StackStatus.UPDATE_COMPLETE));
    }

    void delete() {
        progress.accept("Deleting stack " + name);
        AwsCalls.call(
                "cloudformation:DeleteStack",
                () -> CloudFormationStacks.client(aws).deleteStack(request -> request.stackName(name)));
        Optional<Stack> left = settled();
        if (left.isPresent()) throw failed(left.get());
    }

    private Stack reaching(StackStatus wanted) {
        Stack stack =
                settled().orElseThrow(() -> new OperationRefusedException("stack " + name + " was deleted meanwhile"));
        if (stack.stackStatus() != wanted) throw failed(stack);
        return stack;
    }

    private Optional<Stack> settled() {
        var seen = new AtomicReference<Optional<Stack>>(Optional.empty());
        boolean atRest = Poller.until(MAX_WAIT, () -> {
            Optional<Stack> now = CloudFormationStacks.describe(aws, name);
            seen.set(now);
            return now.isEmpty() || !now.get().stackStatusAsString().endsWith("_IN_PROGRESS");
        });
        if (!atRest)
            throw new OperationRefusedException(
                    "stack " + name + " is still changing; run the command again when it has finished");
        return requireNonNull(seen.get());
    }

    /** The latest failure that has a cause of its own: the others were only cancelled by it. */
    private OperationRefusedException failed(Stack stack) {
        Set<ResourceStatus> failures =
                Set.of(ResourceStatus.CREATE_FAILED, ResourceStatus.UPDATE_FAILED, ResourceStatus.DELETE_FAILED);
        String cause = AwsCalls.call(
                        "cloudformation:DescribeStackEvents",
                        () -> CloudFormationStacks.client(aws).describeStackEvents(request -> request.stackName(name)))
                .stackEvents()
                .stream()
                .filter(event -> event.resourceStatus() != null
                        && failures.contains(event.resourceStatus())
                        && !name.equals(event.logicalResourceId()))
                .map(event -> event.logicalResourceId() + ": " + event.resourceStatusReason())
                .filter(reason -> !reason.contains("cancelled"))
                .findFirst()
                .orElse(requireNonNullElse(stack.stackStatusReason(), "see its events"));
        return new OperationRefusedException(
                "stack %s ended in %s: %s".formatted(name, stack.stackStatusAsString(), cause));
    }
}
