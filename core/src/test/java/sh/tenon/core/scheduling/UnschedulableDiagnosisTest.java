package sh.tenon.core.scheduling;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.core.scheduling.SchedulingFixtures.SIZE;
import static sh.tenon.core.scheduling.SchedulingFixtures.TYPES;
import static sh.tenon.core.scheduling.SchedulingFixtures.app;
import static sh.tenon.core.scheduling.SchedulingFixtures.host;
import static sh.tenon.core.scheduling.SchedulingFixtures.pods;
import static sh.tenon.core.scheduling.SchedulingFixtures.pool;
import static sh.tenon.core.scheduling.SchedulingFixtures.problem;
import static sh.tenon.core.scheduling.SchedulingFixtures.spec;
import static sh.tenon.core.scheduling.SchedulingFixtures.tainted;
import static sh.tenon.core.scheduling.SchedulingFixtures.term;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.NodePoolSupply;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.Unschedulable;

class UnschedulableDiagnosisTest {
    private static final PodSchedulingSpec WEB = spec("web", 1, 1);

    private static String reason(SchedulingProblem problem) {
        Unschedulable refused = Scheduler.solve(problem).unschedulable().get(0);
        return refused.kind() + ": " + refused.reason();
    }

    private static String reason(PodSchedulingSpec spec, NodePool... pools) {
        return reason(problem(pods(1, spec), pools));
    }

    @Test
    void namesTheResourceAndTheLargestType() {
        assertThat(reason(spec("web", 80, 1)))
                .isEqualTo("CONSTRAINT: needs 80 vCPU; the largest type in pool default has 64 (c.64)");
        assertThat(reason(spec("web", 1, 200).withNodeSelector(Map.of(Keys.INSTANCE_FAMILY, "c"))))
                .isEqualTo("CONSTRAINT: needs 200 GiB of memory; the largest type in pool default that it may use has"
                        + " 128 GiB (c.64)");
        assertThat(reason(WEB.withRequests(WEB.requests().with(Resources.NVIDIA_GPU, 1))))
                .isEqualTo("CONSTRAINT: needs 1 nvidia.com/gpu; no type in pool default has any");
    }

    @Test
    void measuresAGpuPodAgainstTheTypesThatHaveItsGpus() {
        NodeType plain = SchedulingFixtures.type("g", 8, 4, 0.1);
        Resources capacity = plain.capacity().with(Resources.NVIDIA_GPU, 1);
        List<NodeType> types = List.of(
                SchedulingFixtures.type("m", 64, 4, 0.05),
                plain.withCapacity(capacity).withAllocatable(capacity));
        PodSchedulingSpec large = spec("train", 20, 1);
        assertThat(reason(problem(pods(1, large.withRequests(large.requests().with(Resources.NVIDIA_GPU, 1))), types)))
                .endsWith("needs 20 vCPU; the largest type in pool default that holds its other requests has 8 (g.8)");
    }

    @Test
    void saysWhenOnlyTheOverheadIsInTheWay() {
        SchedulingProblem problem = problem(pods(1, spec("web", 64, 1)))
                .withDaemonSets(List.of(new DaemonSet("logs", spec("logs", 0.25, 0))));
        assertThat(reason(problem)).endsWith("has 64 (c.64, with 63.75 free after reservations and DaemonSets)");
    }

    @Test
    void namesTheSelectorAndWhatThePoolOffers() {
        assertThat(reason(WEB.withNodeSelector(Map.of(Keys.ZONE, "z"))))
                .isEqualTo("CONSTRAINT: its node selector needs topology.kubernetes.io/zone In [z]; pool default offers"
                        + " a, b, c");
        assertThat(reason(WEB.withNodeSelector(Map.of("team", "red")))).endsWith("pool default has no such label");
    }

    @Test
    void putsTheNearestPoolFirst() {
        NodePool closed = tainted(pool("gpu").withWeight(50), new Taint("gpu", "", Taint.Effect.NO_SCHEDULE));
        assertThat(reason(spec("web", 80, 1), closed, pool("small", Requirement.in(SIZE, "2")), pool("default")))
                .matches("CONSTRAINT: .* pool default has 64 .* pool small has 2 .*"
                        + "does not tolerate the taint gpu:NoSchedule of pool gpu");
    }

    @Test
    void namesTheRuleAmongPods() {
        assertThat(reason(problem(pods(4, WEB.withPodAntiAffinity(List.of(term(Keys.ZONE, "web")))))))
                .contains(
                        "its pod anti-affinity over topology.kubernetes.io/zone finds a matching pod in each of a, b, c");
        assertThat(reason(WEB.withPodAffinity(List.of(term(Keys.ZONE, "db")))))
                .endsWith("matches no pod that runs or can be placed");
        TopologySpreadConstraint spread = new TopologySpreadConstraint(Keys.ZONE, 1, true, app("web"), 5, true, false);
        assertThat(reason(problem(pods(4, WEB.withSpreads(List.of(spread))))))
                .endsWith("needs 5 domains, and there are 3");
    }

    @Test
    void namesTheZoneThatASpreadIsWaitingFor() {
        PodSchedulingSpec spec = WEB.withSpreads(List.of(TopologySpreadConstraint.of(Keys.ZONE, 1, true, app("web"))));
        SchedulingProblem problem = problem(pods(4, spec)).withHosts(List.of(host("full", "z", 0, List.of())));
        assertThat(reason(problem)).endsWith("(maxSkew 1) allows only z, where pool default has nothing for it");
    }

    @Test
    void namesThePortThatADaemonSetTakes() {
        List<HostPort> ports = List.of(new HostPort(HostPort.ANY_ADDRESS, 80, "TCP"));
        SchedulingProblem problem = problem(pods(1, WEB.withHostPorts(ports)))
                .withDaemonSets(
                        List.of(new DaemonSet("ingress", spec("ingress", 0, 0).withHostPorts(ports))));
        assertThat(reason(problem)).contains("needs host port 80/TCP, which a DaemonSet takes");
    }

    @Test
    void namesMinValues() {
        var families = new Requirement(Keys.INSTANCE_FAMILY, Requirement.Operator.EXISTS, List.of(), 3);
        assertThat(reason(spec("web", 1, 200), pool("default", families)))
                .endsWith(
                        "minValues 3 on karpenter.k8s.aws/instance-family, and the types that can hold the pod have 2");
    }

    @Test
    void namesTheLimitOrTheCap() {
        assertThat(reason(spec("web", 3, 1), pool("default").withLimits(Map.of(Resources.CPU, 2_000L))))
                .isEqualTo("POOL_LIMIT: needs a node with 4 vCPU; pool default has 2 left of its cpu limit of 2");
        assertThat(reason(WEB, pool("default").withLimits(Map.of(Resources.NODES, 0L))))
                .isEqualTo("POOL_LIMIT: pool default is at its limit of 0 nodes");
        assertThat(reason(problem(pods(1, WEB)).withHourlyBudget(0.05)))
                .isEqualTo("COST_CAP: a node in pool default would cost $0.0810/h, and the cost cap leaves $0.0500/h");
    }

    @Test
    void quotesWhyAPoolHasNothingToOffer() {
        NodePoolSupply supply =
                NodePoolSupply.of(pool("default"), List.of()).withNotes(List.of("its class has no subnets"));
        assertThat(reason(problem(pods(1, WEB)).withSupplies(List.of(supply))))
                .isEqualTo("UNAVAILABLE: pool default has nothing to launch: its class has no subnets");
        assertThat(reason(problem(pods(1, WEB.withNodeSelector(Map.of(Keys.NODE_POOL, "other"))))
                        .withSupplies(List.of(supply))))
                .startsWith("CONSTRAINT: its node selector needs karpenter.sh/nodepool=other");
        NodePoolSupply probing = supply.withTypes(TYPES).withMaxNewNodes(0).withNotes(List.of("it is backing off"));
        assertThat(reason(problem(pods(1, WEB)).withSupplies(List.of(probing))))
                .isEqualTo("UNAVAILABLE: pool default may launch no more nodes for now: it is backing off");
    }

    @Test
    void leavesAlonePodsThatNoNodeCouldHelp() {
        assertThat(reason(WEB.withSchedulingGates(List.of("quota"))))
                .isEqualTo("NOT_HANDLED: waits for the scheduling gate quota");

        assertThat(reason(WEB.withUnsupported(List.of("resource claims"))))
                .startsWith("NOT_HANDLED")
                .endsWith("resource claims");
        assertThat(reason(WEB.withVolumeClaims(List.of("data"))))
                .isEqualTo("NOT_HANDLED: its volume claim data does not exist");
    }
}
