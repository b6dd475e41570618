package sh.tenon.ops.doctor;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.EksIamLookups;
import sh.tenon.infra.aws.SignedCall;
import sh.tenon.ops.connect.AccessEntries;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.OperationRefusedException;
import software.amazon.awssdk.services.eks.model.VpcConfigResponse;
import software.amazon.awssdk.services.sqs.model.QueueAttributeName;

/**
 * The checks of {@code tenon doctor} that need only AWS, and not the API server: the stack, its queues, the cluster's
 * registration and its access entries.
 */
record AccountChecks(ClusterSession session) {
    private static final int AMPLE_CONCURRENCY = 50;

    List<DoctorFinding> stack() {
        String status = session.stack().status();
        if (status.equals("CREATE_COMPLETE") || status.equals("UPDATE_COMPLETE")) return List.of();
        String detail = "stack %s is %s".formatted(session.stack().name(), status);
        String fix =
                "Read its events with `aws cloudformation describe-stack-events --stack-name %s`, and deploy again."
                        .formatted(session.stack().name());
        return List.of(
                status.endsWith("_FAILED") || status.startsWith("DELETE")
                        ? DoctorFinding.failure(detail, fix)
                        : DoctorFinding.warning(detail, fix));
    }

    List<DoctorFinding> registration() {
        try {
            if (session.findRegistration().isEmpty())
                return List.of(DoctorFinding.failure(
                        "cluster %s is not connected".formatted(session.name()), DoctorFinding.reconnect(session)));
        } catch (OperationRefusedException elsewhere) {
            return List.of(DoctorFinding.failure(
                    "cluster %s belongs to another stack".formatted(session.name()),
                    "Leave out --stack and TENON_STACK."));
        }
        return List.of();
    }

    List<DoctorFinding> passes() {
        ControllerHealth controller = session.controller();
        String fix =
                "Clear the other failures here. If there are none, read the reconciler function's log, and check that the stack's tick rule and event source mappings are enabled.";
        return Stream.concat(
                        controller.faults().stream().map(fault -> DoctorFinding.failure(fault.cause(), fix)),
                        controller.suspensions().stream().map(hold -> DoctorFinding.warning(hold.cause(), hold.fix())))
                .toList();
    }

    List<DoctorFinding> deadLetters() {
        var findings = new ArrayList<DoctorFinding>();
        for (String output : List.of("WorkDeadLettersUrl", "EventDeadLettersUrl")) {
            String url = session.stack().output(output);
            String count = AwsCalls.call(
                            "sqs:GetQueueAttributes",
                            () -> session.aws()
                                    .sqs()
                                    .getQueueAttributes(request -> request.queueUrl(url)
                                            .attributeNames(QueueAttributeName.APPROXIMATE_NUMBER_OF_MESSAGES)))
                    .attributes()
                    .getOrDefault(QueueAttributeName.APPROXIMATE_NUMBER_OF_MESSAGES, "0");
            if (count.equals("0")) continue;
            findings.add(DoctorFinding.failure(
                    "%s holds %s"
                            .formatted(
                                    url.substring(url.lastIndexOf('/') + 1),
                                    TextFormat.count(Long.parseLong(count), "message")),
                    "Read them with `aws sqs receive-message --queue-url %s`, find the error in the functions' logs, then purge the queue."
                            .formatted(url)));
        }
        return findings;
    }

    List<DoctorFinding> concurrency() {
        int limit = new SignedCall(session.aws(), "lambda", session.aws().region(), /* patient= */ true)
                .get("GetAccountSettings", "/2016-08-19/account-settings")
                .at("/AccountLimit/ConcurrentExecutions")
                .asInt(0);
        return limit >= AMPLE_CONCURRENCY
                ? List.of()
                : List.of(DoctorFinding.warning(
                        "the account may run only %d Lambda invocations at once, so other functions could hold up Tenon's"
                                .formatted(limit),
                        "Ask for more concurrent executions in Service Quotas."));
    }

    List<DoctorFinding> catalog() {
        return session.catalog().shortcomings().stream()
                .map(note -> DoctorFinding.warning(
                        note, "It is refreshed every hour. If this lasts, read the catalog function's log."))
                .toList();
    }

    List<DoctorFinding> cluster() {
        var cluster = EksIamLookups.cluster(session.aws(), session.name());
        if (cluster.isEmpty()) {
            return List.of(DoctorFinding.failure(
                    "EKS has no cluster named " + session.name(),
                    "If it was deleted, run `tenon disconnect %s --purge`.".formatted(session.name())));
        }
        var findings = new ArrayList<DoctorFinding>();
        String id = session.clusterId().orElse("");
        long strays = session.cloud().instances().stream()
                .filter(instance ->
                        instance.alive() && !instance.tag(Keys.CLUSTER_ID_TAG).equals(id))
                .count();
        if (strays > 0) {
            findings.add(DoctorFinding.warning(
                    "an earlier cluster of this name left %s running".formatted(TextFormat.count(strays, "instance")),
                    "Run `tenon disconnect %s --purge`.".formatted(session.name())));
        }
        VpcConfigResponse network = cluster.get().resourcesVpcConfig();
        boolean limited = network != null
                && !network.publicAccessCidrs().isEmpty()
                && !network.publicAccessCidrs().contains("0.0.0.0/0");
        if (network != null
                && !session.stack().inVpc()
                && (Boolean.FALSE.equals(network.endpointPublicAccess()) || limited)) {
            findings.add(DoctorFinding.failure(
                    "the cluster's endpoint is private or limited to some addresses, and the functions are in no VPC",
                    "Deploy the stack with SubnetIds and SecurityGroupIds."));
        }
        if (network != null
                && session.stack().inVpc()
                && limited
                && Boolean.FALSE.equals(network.endpointPrivateAccess()))
            findings.add(DoctorFinding.warning(
                    "the cluster's endpoint is only public, and limited to some addresses",
                    "List the address of the functions' NAT gateway in publicAccessCidrs, or enable private access."));
        if (network != null
                && network.controlPlaneEgressModeAsString() != null
                && !network.controlPlaneEgressModeAsString().equals("AWS_MANAGED"))
            findings.add(DoctorFinding.warning(
                    "the control plane's egress goes through your VPC, so the webhook needs a route to the internet from the cluster's subnets",
                    "Add one, or connect with --no-webhook."));
        return findings;
    }

    List<DoctorFinding> accessEntries() {
        var entries = new AccessEntries(session);
        return entries.ofFunctions().stream()
                .flatMap(wanted -> entries.fault(wanted).stream())
                .map(fault -> DoctorFinding.failure(fault, DoctorFinding.reconnect(session)))
                .toList();
    }
}
