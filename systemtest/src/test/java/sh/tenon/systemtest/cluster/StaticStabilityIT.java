package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.lab.local.aws.Interruption;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.command.OperatorCommands;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.ec2.model.Filter;

/** Launching and draining need only EC2, DynamoDB, SQS and the API server. */
@ExtendWith(SharedLab.class)
class StaticStabilityIT {
    private static final String POOL = Samples.nodeClass("default")
            + Samples.pool("default", List.of("spot"), "", "disruption: {consolidateAfter: Never}");

    @Test
    void coldFunctionsLaunchAndDrainWhileIamSsmEksAndPricingHangOrFail(TestLab lab) {
        TestCluster cluster = lab.cluster();

        cluster.apply(POOL + Samples.deployment("web", 1, "1500m", "1Gi"));
        cluster.awaitRunning("default", 1);
        lab.awaitQuiet();
        String warned = lab.aws().instances().get(0).id();

        lab.aws().delay(Duration.ofMinutes(2), "iam", "eks");
        lab.aws().takeDown("ssm", "pricing");
        lab.functions().coldStart(LabFunction.RECONCILER);
        lab.functions().coldStart(LabFunction.ROUTER);
        cluster.apply(Samples.deployment("api", 1, "3500m", "1Gi"));
        lab.aws().interrupt(warned, Interruption.SPOT);

        Await.until(
                "both pods to run on new nodes",
                () -> cluster.running("default") == 2
                        && lab.aws().instances().stream()
                                .noneMatch(instance -> instance.id().equals(warned)));
        assertThat(lab.functions().log(LabFunction.ROUTER)).contains("is going").doesNotContain("DescribeCluster");
        OperatorCommands.bringDutiesForward(lab);
        Await.until("status to say what is stale", () -> tenon("status").out().contains("last answer is in use"));
    }

    @Test
    void aShiftedZoneGetsNoNode(TestLab lab) {
        lab.cluster().apply(POOL);
        List<String> zones = lab
                .aws()
                .ec2()
                .describeSubnets(request -> request.filters(Filter.builder()
                        .name("tag:karpenter.sh/discovery")
                        .values("lab")
                        .build()))
                .subnets()
                .stream()
                .map(subnet -> subnet.availabilityZoneId())
                .sorted()
                .toList();
        lab.aws().shiftAwayFrom(zones.subList(0, zones.size() - 1));
        Await.until("status to tell of the shift", () -> {
            OperatorCommands.bringDutiesForward(lab);
            lab.awaitQuiet();
            return tenon("status").out().contains("shifted away from " + zones.get(0));
        });

        lab.cluster().apply(Samples.deployment("web", 2, "1500m", "1Gi"));
        lab.cluster().awaitRunning("default", 2);
        assertThat(lab.cluster().nodes())
                .allSatisfy(node -> assertThat(node.getMetadata().getLabels())
                        .containsEntry("topology.k8s.aws/zone-id", zones.get(zones.size() - 1)));
    }
}
