package sh.tenon.lab.reconcile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.metrics.Exposition;
import sh.tenon.core.metrics.Sample;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.StoredItem;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

/** What Prometheus would scrape, against the simulator's own cluster and account. */
class MetricsTest {
    private final TestSimulation simulation = TestSimulation.withDefaultPool(5);
    private final Map<Integer, Sample> parts = new TreeMap<>();
    private final List<Integer> writes = new ArrayList<>();
    private boolean failing;

    MetricsTest() {
        simulation.sampleInto((cluster, changed) -> {
            parts.putAll(changed);
            writes.add(changed.size());
            if (failing) throw new PortFailure(PortFailure.Kind.THROTTLED, "the table is busy");
        });
        simulation
                .kube()
                .apply(Defaults.pool("default", CapacityType.SPOT).withLimits(Map.of(Resources.CPU, 500_000L)));
        simulation.kube().apply(Workload.daemonSet("agent", 100, 64));
        web(40);
    }

    private void web(int replicas) {
        simulation.kube().apply(Workload.deployment("web", replicas, 1500, 1024));
    }

    /** Over the lines of the metric that have all of these labels. */
    private double sum(String metric, String... labels) {
        var state = new StoredState(simulation.table().items(StoredItem.class));
        var controller = new ControllerHealth(simulation.connection().registration(), state, simulation.now());
        return new Exposition(controller, List.copyOf(parts.values()))
                .text()
                .filter(line -> line.startsWith(metric + "{")
                        && Stream.of(labels).allMatch(label -> line.contains("," + label.replace("=", "=\"") + "\"")))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }

    @Test
    void gaugesAgreeWithTheCluster() {
        simulation.kube().apply(Workload.deployment("huge", 2, 900_000, 1024));
        simulation.run(Duration.ofMinutes(10));
        int nodes = simulation.kube().nodes().size();

        assertThat(nodes).isPositive();
        assertThat(sum("karpenter_cluster_state_node_count")).isEqualTo(nodes);
        assertThat(sum("karpenter_nodepools_usage", "nodepool=default", "resource_type=nodes"))
                .isEqualTo(nodes);
        assertThat(sum("karpenter_nodepools_limit", "resource_type=cpu")).isEqualTo(500);
        assertThat(sum("karpenter_nodes_allocatable", "resource_type=memory", "capacity_type=spot", "managed=true"))
                .isEqualTo((double) simulation.kube().nodes().stream()
                        .mapToLong(node -> node.allocatable().memoryBytes())
                        .sum());
        assertThat(sum("karpenter_nodes_total_pod_requests", "resource_type=cpu"))
                .isCloseTo(60 + 0.1 * nodes, within(1e-9));
        assertThat(sum("karpenter_nodes_total_daemon_requests", "resource_type=pods"))
                .isEqualTo(nodes);
        assertThat(sum("karpenter_pods_state", "phase=Running", "nodepool=default"))
                .isEqualTo(40 + nodes);
        assertThat(sum("karpenter_pods_state", "phase=Pending", "scheduled=false"))
                .isEqualTo(2);
        assertThat(sum("karpenter_pods_unbound_time_seconds")).isCloseTo(2 * 600, within(10.0));
        assertThat(sum("karpenter_scheduler_unschedulable_pods_count")).isEqualTo(2);
        assertThat(sum("karpenter_voluntary_disruption_eligible_nodes", "reason=underutilized"))
                .isEqualTo(nodes);
        assertThat(sum("karpenter_nodepools_allowed_disruptions", "reason=drifted"))
                .isEqualTo(1);
        assertThat(sum("karpenter_nodepools_cost_total"))
                .isPositive()
                .isCloseTo(sum("tenon_nodes_hourly_cost"), within(1e-9));
        assertThat(sum("karpenter_cluster_state_synced")).isEqualTo(1);

        simulation.kube().reachable(false);
        simulation.run(Duration.ofMinutes(2));
        assertThat(sum("karpenter_cluster_state_synced")).isZero();
    }

    @Test
    void countersAgreeWithTheAccount() {
        simulation.settle();
        simulation.ec2().interrupt(simulation.claims().get(0).instanceId());
        simulation.run(Duration.ofMinutes(10));
        web(3);
        simulation.run(Duration.ofMinutes(40));
        web(0);
        simulation.run(Duration.ofMinutes(90));
        int launched = simulation.ec2().launched().size();

        assertThat(simulation.ec2().running()).isEmpty();
        assertThat(List.of(
                        "nodes_created",
                        "nodes_terminated",
                        "nodeclaims_created",
                        "nodeclaims_terminated",
                        "nodeclaims_disrupted"))
                .allSatisfy(name -> assertThat(sum("karpenter_" + name + "_total", "nodepool=default"))
                        .as(name)
                        .isEqualTo(launched));
        assertThat(sum("karpenter_nodeclaims_disrupted_total", "reason=spot_interrupted", "capacity_type=spot"))
                .isEqualTo(1);
        assertThat(sum("karpenter_voluntary_disruption_decisions_total", "decision=delete", "consolidation_type=empty"))
                .isPositive();
        assertThat(sum("karpenter_voluntary_disruption_decisions_total", "decision=replace", "reason=underutilized"))
                .isPositive()
                .isEqualTo((double) simulation.audit(AuditRecord.Kind.MOVE).stream()
                        .filter(step -> step.summary().startsWith("Replacing"))
                        .count());
        assertThat(sum("karpenter_nodeclaims_created_total", "reason=underutilized"))
                .isPositive();
        assertThat(sum("karpenter_pods_state")).isZero();
    }

    @Test
    void anIdleClusterIsWrittenOnceAnHourAndAChangeRewritesOnlyItsPart() {
        simulation.run(Duration.ofMinutes(90));
        writes.clear();
        simulation.run(Duration.ofHours(1));
        assertThat(writes).containsExactly(Sample.PARTS);

        simulation.kube().apply(Workload.deployment("huge", 1, 900_000, 1024));
        simulation.run(Duration.ofMinutes(2));
        assertThat(writes).containsExactly(Sample.PARTS, 1);
    }

    @Test
    void aWriteThatFailsStopsNoLaunchLosesNoCountAndIsMadeGood() {
        failing = true;
        simulation.settle();
        simulation.run(Duration.ofMinutes(2));
        assertThat(simulation.reports())
                .anyMatch(report -> report.problems().toString().contains("publishing metrics failed"));

        failing = false;
        parts.clear();
        simulation.run(Duration.ofMinutes(2));
        assertThat(parts).hasSize(Sample.PARTS);
        assertThat(sum("karpenter_nodes_created_total"))
                .isEqualTo(simulation.ec2().launched().size());
    }
}
