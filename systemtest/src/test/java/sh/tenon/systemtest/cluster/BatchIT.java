package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.core.Keys;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.command.OperatorCommands;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import software.amazon.awssdk.services.ec2.Ec2Client;

@ExtendWith(SharedLab.class)
class BatchIT {
    private static final String PARTITION = "karpenter.k8s.aws/placement-group-partition";

    /** The test stands in for a device plugin, and for a scheduler that marks its pod as YuniKorn does. */
    @Test
    void hugePagesALearntDeviceAnotherSchedulerPartitionsAndAReservationThatEnds(TestLab lab) {
        Ec2Client ec2 = lab.aws().ec2();
        ec2.createPlacementGroup(
                request -> request.groupName("racks").strategy("partition").partitionCount(3));
        String reservation = ec2.createCapacityReservation(request -> request.instanceType("m6a.xlarge")
                        .instancePlatform("Linux/UNIX")
                        .availabilityZone("us-east-1a")
                        .instanceCount(1))
                .capacityReservation()
                .capacityReservationId();
        TestCluster cluster = lab.cluster();
        cluster.apply(Samples.nodeClass("default").replace("al2023", "bottlerocket")
                + """
                placementGroupSelector: {name: racks}
                capacityReservationSelectorTerms: [{id: %s}]
                userData: 'settings.kernel.sysctl."vm.nr_hugepages" = "1024"'
                """.formatted(reservation).indent(2)
                + Samples.pool("default", List.of("reserved", "on-demand"), "", "disruption: {consolidateAfter: Never}")
                + limited("db", 1, "3", "hugepages-2Mi: 1Gi", ""));
        cluster.awaitRunning("default", 1);
        String first = cluster.nodes().get(0).getMetadata().getName();
        assertThat(labels(lab, first)).containsEntry(Keys.CAPACITY_TYPE, "reserved");

        cluster.kubelets().behaviour().devicePlugins.put("example.com/fuse", "20");
        cluster.kubectl(
                "patch",
                "node",
                first,
                "--subresource=status",
                "-p",
                "status: {capacity: {example.com/fuse: '20'}, allocatable: {example.com/fuse: '20'}}");
        cluster.apply(limited(
                "mounter",
                3,
                "1",
                "example.com/fuse: 1",
                "topologySpreadConstraints: [{topologyKey: %s, maxSkew: 1, minDomains: 3, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: mounter}}}]"
                        .formatted(PARTITION)));
        cluster.awaitRunning("default", 4);

        ec2.cancelCapacityReservation(request -> request.capacityReservationId(reservation));
        OperatorCommands.bringDutiesForward(lab);
        lab.tickUntil(
                "the node is relabelled",
                () -> "on-demand".equals(labels(lab, first).get(Keys.CAPACITY_TYPE)));
        assertThat(labels(lab, first)).doesNotContainKey(Keys.RESERVATION_ID);
        lab.tickUntil(
                "its NodeClaim is too",
                () -> cluster.kubectl("get", "nodeclaims", "-l", Keys.RESERVATION_ID, "-o", "name")
                        .isBlank());
        assertThat(OperatorCommands.json("claims").findValues("hourlyCost"))
                .hasSize(4)
                .allMatch(cost -> cost.asDouble() > 0.05);
        assertThat(ec2.describeInstances().reservations().stream().flatMap(each -> each.instances().stream()))
                .hasSize(4)
                .allSatisfy(instance -> assertThat(labels(lab, instance.privateDnsName()))
                        .containsEntry(
                                PARTITION,
                                instance.placement().partitionNumber().toString()));

        cluster.apply(Samples.deployment("exec", 1, "6", "1Gi", "schedulerName: yunikorn"));
        Await.until("its pod exists", () -> cluster.pods("default").size() == 5);
        String pod =
                cluster.kubectl("get", "pods", "-l", "app=exec", "-o", "name").strip();
        cluster.kubectl(
                "patch",
                pod,
                "--subresource=status",
                "-p",
                "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}");
        lab.tickUntil(
                "its node is open",
                () -> cluster.nodes().stream()
                                .filter(node -> node.getMetadata().getLabels().containsKey(Keys.INITIALIZED))
                                .count()
                        == 5);
        assertThat(cluster.kubectl("get", pod, "-o", "jsonpath={.status.nominatedNodeName}"))
                .isBlank();
        assertThat(lab.aws().allInstances()).hasSize(5);
    }

    private static String limited(String name, int replicas, String cpu, String limit, String extraPodSpec) {
        return Samples.deployment(name, replicas, cpu, "1Gi", extraPodSpec)
                .replace("resources: {", "resources: {limits: {" + limit + "}, ");
    }

    private static Map<String, String> labels(TestLab lab, String node) {
        return lab.cluster().client().nodes().withName(node).get().getMetadata().getLabels();
    }
}
