package sh.tenon.lab.sim.scenario;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.ResourceQuota;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.infra.manifest.files.LeftOut;
import sh.tenon.infra.manifest.files.ManifestFiles;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.lab.sim.InitialCluster;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

/**
 * The cluster for {@code tenon simulate -f}, made from manifests. The bundled example stands in for whatever they lack.
 *
 * @param setting with only the replicas that the quotas admit
 * @param notes what was filled in, for the user
 */
public record ClusterFromFiles(
        InitialCluster setting, List<ResourceQuota> quotas, List<LeftOut> leftOut, List<String> notes) {
    public static ClusterFromFiles example(Catalog catalog) {
        return of(bundled(), catalog);
    }

    public static ClusterFromFiles of(Manifests files, Catalog catalog) {
        Manifests given = files.withinQuotas();
        var notes = new ArrayList<String>();
        List<NodePool> pools = given.definitions().pools();
        if (pools.isEmpty()) {
            pools = bundled().definitions().pools();
            notes.add("The files have no NodePool, so the example's is used.");
        }
        var classes = new TreeMap<String, NodeClass>();
        given.definitions().classes().forEach(nodeClass -> classes.put(nodeClass.name(), nodeClass));
        pools.forEach(pool -> classes.computeIfAbsent(pool.template().nodeClass(), name -> {
            notes.add("The files have no EC2NodeClass %s, so it is taken to be plain AL2023.".formatted(name));
            return Defaults.nodeClass(name);
        }));
        Manifests load = given;
        List<DaemonSet> daemonSets = given.daemonSets();
        if (given.workloads().isEmpty() && given.leftOut().isEmpty()) {
            load = bundled();
            notes.add("The files have no workload, so the example's are used.");
        }
        var workloads = new LinkedHashMap<String, Workload>();
        daemonSets.forEach(set -> add(workloads, Workload.of(set.name(), Workload.Kind.DAEMON_SET, set.spec(), 0)));
        load.workloads().forEach(workload -> add(workloads, simulated(workload)));
        return new ClusterFromFiles(
                new InitialCluster(
                        catalog,
                        pools,
                        List.copyOf(classes.values()),
                        given.definitions().overlays(),
                        List.copyOf(workloads.values()),
                        load.podBudgets(),
                        load.storage().claims()),
                load.quotas(),
                given.leftOut(),
                notes);
    }

    /** Objects of different kinds may share a name, and simulated workloads may not. */
    private static void add(Map<String, Workload> workloads, Workload workload) {
        if (workloads.putIfAbsent(workload.key(), workload) != null)
            add(workloads, workload.withName(workload.name() + "-2"));
    }

    /** A Job is run as a StatefulSet is: its pods are replaced, and it is never scaled. */
    private static Workload simulated(sh.tenon.infra.manifest.files.Workload read) {
        Workload.Kind kind = switch (read.kind()) {
            case Owner.DEPLOYMENT, Owner.ROLLOUT, Owner.REPLICA_SET -> Workload.Kind.DEPLOYMENT;
            case Owner.STATEFUL_SET, Owner.JOB -> Workload.Kind.STATEFUL_SET;
            default -> Workload.Kind.BARE_PODS;
        };
        return Workload.of(read.name(), kind, read.template().spec(), read.replicas())
                .withAnnotations(read.template().annotations())
                .withGracePeriod(read.template().gracePeriod())
                .withClaimTemplates(read.claimTemplates().stream()
                        .map(template -> template.claim())
                        .toList());
    }

    private static Manifests bundled() {
        try (InputStream in = requireNonNull(ClusterFromFiles.class.getResourceAsStream("shop.yaml"))) {
            return ManifestFiles.parse("shop.yaml", new String(in.readAllBytes(), UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
