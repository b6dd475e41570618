package sh.tenon.lab.cases;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.explain.NodeExplainer;
import sh.tenon.core.explain.Overview;
import sh.tenon.core.explain.PodExplainer;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pass.SnapshotLoader;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.Store;
import sh.tenon.core.provisioning.UnboundPodDiagnosis;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.infra.manifest.files.ManifestFiles;
import sh.tenon.lab.sim.InitialCluster;
import sh.tenon.lab.sim.TestSimulation;
import sh.tenon.lab.sim.kubernetes.ClusterControls;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;
import sh.tenon.lab.sim.scenario.ClusterFromFiles;

/** A simulated cluster, made from one of the manifests beside this class, and what its user can see of it. */
final class Case {
    private static final Catalog CATALOG = withTypes("[cmr](5|5a|6a|6i|6id)\\.(|x|2x|4x|8x)large|g6e\\.xlarge");

    final TestSimulation simulation;
    final SimKubernetes kube;
    final ClusterControls cluster;

    private Case(TestSimulation simulation) {
        this.simulation = simulation;
        this.kube = simulation.kube();
        cluster = simulation.cluster();
    }

    /** With an on-demand pool and no workload. */
    static Case plain() {
        return new Case(TestSimulation.withDefaultPool(1));
    }

    static Case of(String name) {
        return of(name, 1);
    }

    static Case of(String name, long seed) {
        InitialCluster setting;
        try (InputStream in = Case.class.getResourceAsStream(name + ".yaml")) {
            var files = ManifestFiles.parse(name, new String(in.readAllBytes(), UTF_8));
            setting = ClusterFromFiles.of(files, CATALOG).setting();
            if (files.workloads().isEmpty())
                setting = new InitialCluster(
                        CATALOG,
                        setting.pools(),
                        setting.classes(),
                        setting.overlays(),
                        List.of(),
                        List.of(),
                        Map.of());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        var made = new Case(new TestSimulation(seed, CATALOG));
        setting.classes().forEach(made.kube::apply);
        setting.pools().forEach(made.kube::apply);
        setting.overlays().forEach(overlay -> made.kube.overlays.put(overlay.name(), overlay));
        setting.budgets().forEach(made.kube::apply);
        setting.volumeClaims().forEach(made.kube::apply);
        setting.workloads().forEach(made.kube::apply);
        return made;
    }

    /** Runs until every pod runs, and three minutes more. */
    Case settled() {
        simulation.settle();
        simulation.run(ofMinutes(3));
        return this;
    }

    /** Changes a label of the pool's template, and returns the nodes that have drifted. */
    Set<String> drift(String pool) {
        cluster.editPool(pool, held -> held.withTemplate(held.template().withLabels(Map.of("revision", "2"))));
        return instances();
    }

    void awaitGone(Set<String> instances) {
        simulation.runUntil(
                "the old nodes have gone and every pod runs",
                ofHours(2),
                () -> Collections.disjoint(instances(), instances) && kube.allRunning());
    }

    Set<String> instances() {
        return simulation.ec2().running().stream().map(Instance::id).collect(Collectors.toSet());
    }

    int ready(String workload) {
        return (int) kube.pods(workload).stream()
                .filter(pod -> pod.ready() && pod.deletedAt() == null)
                .count();
    }

    /** The fewest ready pods that the workload has from now on. */
    AtomicInteger fewestReady(String workload) {
        var fewest = new AtomicInteger(ready(workload));
        simulation.every(ofSeconds(1), () -> fewest.accumulateAndGet(ready(workload), Math::min));
        return fewest;
    }

    long nodesOf(String workload) {
        return kube.pods(workload).stream().map(Pod::nodeName).distinct().count();
    }

    Overview status() {
        return Overview.of(controller());
    }

    String explain(NodeClaim claim) {
        return NodeExplainer.living(claim, controller(), List.of()).toString();
    }

    String explain(Pod pod) {
        return new PodExplainer(controller(), pod.key(), List.of())
                .live(
                        pod,
                        () -> UnboundPodDiagnosis.explain(
                                pod.key(), SnapshotLoader.of(simulation.connection(), simulation.now())))
                .toString();
    }

    private ControllerHealth controller() {
        return new ControllerHealth(
                simulation.connection().registration(),
                new StoredState(simulation.table().items().stream()
                        .map(Store.Stored::item)
                        .toList()),
                simulation.now());
    }

    private static Catalog withTypes(String pattern) {
        Catalog all = CatalogFile.bundled();
        return new Catalog(
                all.region(),
                all.types().stream()
                        .filter(type -> type.name().matches(pattern))
                        .toList(),
                all.spotModelled(),
                all.notes());
    }
}
