package sh.tenon.core.pass;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.Selector;
import sh.tenon.core.cluster.Weighted;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.Cloud;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.Definitions;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.Claim;
import sh.tenon.core.state.Controls;

/**
 * What a pass has read from the cluster and the cloud.
 *
 * @param classes by name
 * @param unresolved why a class could not be looked up, by name
 */
public record Observation(
        Cloud.ControlPlane controlPlane,
        ClusterView cluster,
        Map<String, ResolvedClass> classes,
        Map<String, String> unresolved) {

    /**
     * Reads the cluster. Any failed read of it fails the whole, so nothing is decided on a part. Only a class may fail
     * alone, since that stops launches and nothing else.
     *
     * @param mayCreate false to change nothing in the account
     */
    public static Observation read(
            Connection connection, Cloud.ControlPlane controlPlane, State state, boolean mayCreate) {
        ClusterView view = readCluster(connection.cluster(), state.all(Claim.class));
        Controls.Mode registered = connection.registration().mode();
        var classes = new TreeMap<String, ResolvedClass>();
        var unresolved = new TreeMap<String, String>();
        for (NodeClass nodeClass : view.definitions().classes()) {
            boolean served = !state.controls().observing(registered)
                    || view.definitions().pools().stream()
                            .anyMatch(pool -> pool.template().nodeClass().equals(nodeClass.name())
                                    && state.controls().serves(registered, pool.name()));
            try {
                classes.put(
                        nodeClass.name(),
                        connection.cloud().resolve(nodeClass, view.clusterDns(), mayCreate && served));
            } catch (PortFailure failure) {
                unresolved.put(nodeClass.name(), String.valueOf(failure.getMessage()));
            }
        }
        return new Observation(controlPlane, view, classes, unresolved);
    }

    Observation with(ClusterView changed) {
        return new Observation(controlPlane, changed, classes, unresolved);
    }

    private static ClusterView readCluster(Cluster cluster, List<Claim> claims) {
        Definitions definitions = cluster.definitions();
        List<Node> nodes = cluster.nodes();
        List<Pod> pods = cluster.pods();
        ClusterViewBuilder view = ClusterView.of(definitions, nodes, pods)
                .with()
                .daemonSets(cluster.daemonSets())
                .clusterDns(cluster.clusterDns().orElse(null));
        if (!claims.isEmpty()) view.podBudgets(cluster.podBudgets());
        if (pods.stream().anyMatch(Pod::unschedulable)
                || claims.stream()
                        .anyMatch(claim -> claim.terminating() || !claim.seats().isEmpty())) {
            view.replicaSets(cluster.replicaSets());
        }
        if (pods.stream().anyMatch(pod -> !pod.shape().volumeClaims().isEmpty())) view.storage(cluster.storage());
        if (pods.stream().anyMatch(pod -> selectsNamespaces(pod.shape())))
            view.namespaceLabels(cluster.namespaceLabels());
        return view.build();
    }

    private static boolean selectsNamespaces(PodShape shape) {
        return Stream.of(
                        shape.podAffinity().stream(),
                        shape.podAntiAffinity().stream(),
                        shape.preferredPodAffinity().stream().map(Weighted::term),
                        shape.preferredPodAntiAffinity().stream().map(Weighted::term))
                .flatMap(terms -> terms)
                .anyMatch(term -> !term.namespaceSelector().equals(Selector.NOTHING));
    }
}
