package sh.tenon.infra.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.infra.manifest.ManifestSamples.json;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodAffinityTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.QuotaTraits;
import sh.tenon.core.cluster.ReplicaSet;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.cluster.TopologySpreadConstraint;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.PodReader;
import tools.jackson.databind.JsonNode;

class PodReaderTest {
    private final PodReader reader = new PodReader();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            containers: [{}]                                                                                        | 0
            containers: [R(100m), R(200m)]                                                                          | 300
            containers: [{resources: {limits: {cpu: 2}}}]                                                           | 2000
            containers: [{resources: {limits: {cpu: 2}, requests: {cpu: 0}}}]                                       | 0
            containers: [R(1)], initContainers: [R(3), R(2)]                                                        | 3000
            containers: [R(1)], initContainers: [S(1), R(1500m)]                                                    | 2500
            containers: [R(1)], initContainers: [R(1500m), S(1)]                                                    | 2000
            containers: [R(1)], initContainers: [R(3)], overhead: {cpu: 250m}                                       | 3250
            containers: [R(1)], resources: {requests: {cpu: 4}}, overhead: {cpu: 250m}                              | 4250
            containers: [R(1)], resources: {limits: {cpu: 4}}                                                       | 1000
            containers: [{}], resources: {limits: {cpu: 4}}                                                         | 4000
            """)
    void countsRequestsAsKubeSchedulerDoes(String spec, long millicores) {
        String expanded = spec.replaceAll("R\\((\\w+)\\)", "{resources: {requests: {cpu: $1}}}")
                .replaceAll("S\\((\\w+)\\)", "{restartPolicy: Always, resources: {requests: {cpu: $1}}}");
        assertThat(spec(expanded).requests()).isEqualTo(Resources.of(millicores, 0, 1));
    }

    @ParameterizedTest
    @CsvSource({"1, 2, Deferred, 2000", "4, 2, Deferred, 4000", "4, 2, Infeasible, 2000"})
    void countsTheLargerSizeWhileAResizeIsPending(int wanted, int held, String reason, long millicores) {
        Pod pod = reader.pod(json("""
                metadata: {name: p}
                spec: {containers: [{name: c, resources: {requests: {cpu: %d}}}]}
                status:
                  conditions: [{type: PodResizePending, status: "True", reason: %s}]
                  containerStatuses: [{name: c, resources: {requests: {cpu: %d}}}]
                """.formatted(wanted, reason, held)));
        assertThat(pod.spec().requests().millicores()).isEqualTo(millicores);
        assertThat(pod.resized()).isTrue();
    }

    @Test
    void readsWhatAQuotaLooksAt() {
        PodSchedulingSpec spec = spec("""
                priorityClassName: high, activeDeadlineSeconds: 60, overhead: {cpu: 100m, memory: 1Mi},
                containers: [{resources: {limits: {cpu: 1}, requests: {memory: 0}}}, {resources: {limits: {cpu: 2, memory: 0}}}],
                initContainers: [{resources: {limits: {cpu: 2, memory: 0}}}],
                affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
                  {weight: 1, podAffinityTerm: {topologyKey: z, namespaces: [shop]}}]}}""");
        assertThat(spec.traits())
                .isEqualTo(
                        new QuotaTraits(Resources.of(3100, 0, 0), Set.of("limits.memory"), "high", true, false, true));
    }

    @Test
    void takesContainerPortsAsHostPortsOnlyOnTheHostsNetwork() {
        String containers = """
                containers: [{ports: [{containerPort: 80}, {containerPort: 53, hostPort: 53, hostIP: 10.0.0.1, protocol: UDP}]}],
                initContainers: [{ports: [{containerPort: 1}]}, {restartPolicy: Always, ports: [{containerPort: 2}]}]""";
        assertThat(spec(containers).hostPorts()).containsExactly(new HostPort("10.0.0.1", 53, "UDP"));
        assertThat(spec("hostNetwork: true, " + containers).hostPorts())
                .extracting(HostPort::port)
                .containsExactly(80, 53, 2);
    }

    @Test
    void addsLabelKeysToSelectorsOnce() {
        PodSchedulingSpec spec = spec("""
                topologySpreadConstraints: [{topologyKey: z, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway, minDomains: 3, nodeAffinityPolicy: Ignore,
                  nodeTaintsPolicy: Honor, labelSelector: {}, matchLabelKeys: [rev, absent]}],
                affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
                  {topologyKey: h, labelSelector: {matchExpressions: [{key: rev, operator: In, values: [old]}]}, matchLabelKeys: [rev]},
                  {topologyKey: h, labelSelector: {}, mismatchLabelKeys: [rev], namespaceSelector: {}},
                  {topologyKey: h, namespaces: [a], matchLabelKeys: [rev]}]}}""");
        assertThat(spec.spreads())
                .containsExactly(new TopologySpreadConstraint(
                        "z", 2, false, LabelSelector.of(Map.of("rev", "7")), 3, false, true));
        assertThat(spec.podAntiAffinity())
                .containsExactly(
                        new PodAffinityTerm(
                                "h", LabelSelector.of(Map.of("rev", "old")), List.of("shop"), LabelSelector.NOTHING),
                        new PodAffinityTerm(
                                "h",
                                new LabelSelector(List.of(Requirement.of("rev", Requirement.Operator.NOT_IN, "7"))),
                                List.of(),
                                LabelSelector.EVERYTHING),
                        new PodAffinityTerm("h", LabelSelector.NOTHING, List.of("a"), LabelSelector.NOTHING));
    }

    @Test
    void readsNodeRulesGatesAndVolumes() {
        PodSchedulingSpec spec = spec("""
                nodeSelector: {a: b}, schedulerName: other, schedulingGates: [{name: wait}], priority: 9,
                tolerations: [{operator: Exists}, {key: k, value: v, effect: NoExecute}],
                volumes: [{name: v, persistentVolumeClaim: {claimName: data}}, {name: tmp, ephemeral: {}}, {name: e, emptyDir: {}}],
                affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []},
                  preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, preference: {matchFields: [{key: metadata.name, operator: In, values: [n]}]}}]}}""");
        assertThat(spec)
                .isEqualTo(PodSchedulingSpec.builder("shop", Resources.of(0, 0, 1))
                        .labels(Map.of("rev", "7"))
                        .nodeSelector(Map.of("a", "b"))
                        .schedulerName("other")
                        .schedulingGates(List.of("wait"))
                        .priority(9)
                        .traits(QuotaTraits.PLAIN.withBestEffort(true))
                        .tolerations(List.of(Toleration.EVERYTHING, new Toleration("k", "v", Taint.Effect.NO_EXECUTE)))
                        .volumeClaims(List.of("data", "p-tmp"))
                        .nodeAffinity(List.of(NodeSelectorTerm.of()))
                        .preferredNodeAffinity(List.of(new Weighted<>(
                                5, new NodeSelectorTerm(List.of(), List.of(Requirement.in("metadata.name", "n"))))))
                        .build());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            resourceClaims: [{name: gpu, resourceClaimName: gpu}]            | dynamic resource allocation
            tolerations: [{key: sla, operator: Gt, value: 9}]                | operator Gt
            containers: [{resources: {requests: {cpu: lots}}}]               | requests.cpu
            topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: Later}] | whenUnsatisfiable
            """)
    void reportsWhatItCannotPlanForEveryTime(String spec, String words) {
        assertThat(spec(spec).unsupported()).singleElement().asString().contains(words);
        assertThat(spec(spec).unsupported()).hasSize(1);
    }

    @Test
    void givesReplicasOneShape() {
        String spec = "containers: [{resources: {requests: {cpu: %s}}}], nodeName: %s";
        assertThat(spec(spec.formatted("1", "a"))).isSameAs(spec(spec.formatted("1000m", "b")));
    }

    @Test
    void readsWhereAPodIsInItsLife() {
        Pod pod = reader.pod(json("""
                metadata:
                  name: p
                  uid: u
                  creationTimestamp: 2026-01-01T00:00:00Z
                  deletionTimestamp: 2026-01-01T00:00:09Z
                  annotations: {karpenter.sh/do-not-disrupt: "true", other: x}
                  ownerReferences: [{kind: Workflow, name: w}, {kind: Job, name: j, controller: true}]
                spec: {nodeName: n, terminationGracePeriodSeconds: 0}
                status:
                  phase: Running
                  startTime: 2026-01-01T00:00:02Z
                  conditions: [{type: Ready, status: "True"}, {type: PodScheduled, status: "True", lastTransitionTime: 2026-01-01T00:00:01Z}]
                """));
        Instant start = Instant.parse("2026-01-01T00:00:00Z");
        assertThat(pod)
                .isEqualTo(new Pod(
                        "p",
                        "u",
                        pod.spec(),
                        new Owner(Owner.JOB, "j"),
                        Map.of(Keys.DO_NOT_DISRUPT, "true"),
                        "n",
                        null,
                        false,
                        null,
                        true,
                        true,
                        false,
                        false,
                        Duration.ZERO,
                        start,
                        start.plusSeconds(1),
                        start.plusSeconds(2),
                        start.plusSeconds(9)));
    }

    @ParameterizedTest
    @CsvSource({"Unschedulable, true", "SchedulingGated, false", "SchedulerError, false"})
    void isUnschedulableOnlyIfItsSchedulerFoundNoNode(String reason, boolean unschedulable) {
        JsonNode pod =
                json("{metadata: {name: p}, status: {conditions: [{type: PodScheduled, status: 'False', reason: %s}]}}"
                        .formatted(reason));
        assertThat(reader.pod(pod).unschedulable()).isEqualTo(unschedulable);
    }

    @Test
    void givesADaemonSetTheTolerationsThatItsControllerAdds() {
        String set =
                "{metadata: {name: d}, spec: {template: {spec: {hostNetwork: %s, priorityClassName: system-node-critical}}}}";
        var noNetwork = new Taint("node.kubernetes.io/network-unavailable", "", Taint.Effect.NO_SCHEDULE);
        PodSchedulingSpec spec = reader.daemonSet(json(set.formatted(false))).spec();
        assertThat(spec.priority()).isEqualTo(2_000_001_000);
        assertThat(spec.tolerates(Taint.CORDON)).isTrue();
        assertThat(List.of(
                        noNetwork,
                        Taint.UNREGISTERED,
                        new Taint("node.kubernetes.io/not-ready", "", Taint.Effect.NO_SCHEDULE)))
                .noneMatch(spec::tolerates);
        assertThat(reader.daemonSet(json(set.formatted(true))).spec().tolerates(noNetwork))
                .isTrue();
    }

    @Test
    void readsAReplicaSetsCountAndWhetherItIsFailing() {
        ReplicaSet set = reader.replicaSet(
                json(
                        "{metadata: {name: r}, spec: {replicas: 4}, status: {conditions: [{type: ReplicaFailure, status: 'True'}]}}"));
        assertThat(set).isEqualTo(new ReplicaSet("r", set.template(), 4, true));
    }

    private PodSchedulingSpec spec(String spec) {
        return reader.pod(json("{metadata: {name: p, namespace: shop, labels: {rev: 7}}, spec: {" + spec + "}}"))
                .spec();
    }
}
