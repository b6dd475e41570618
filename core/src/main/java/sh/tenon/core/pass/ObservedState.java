package sh.tenon.core.pass;

import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.state.ClusterSettings;

/**
 * What a pass has read from the cluster and the cloud.
 *
 * @param classes by name
 * @param unresolved why a class could not be looked up, by name
 */
public record ObservedState(
        CloudProvider.ControlPlane controlPlane,
        ClusterView cluster,
        Map<String, ResolvedClass> classes,
        Map<String, String> unresolved) {

    /**
     * Reads the whole cluster, and looks up its classes.
     *
     * @param mayCreate false to change nothing in the account
     */
    public static ObservedState read(
            Connection connection, CloudProvider.ControlPlane controlPlane, StoredState state, boolean mayCreate) {
        return of(
                new ClusterReader(connection.cluster(), controlPlane, state).whole(),
                connection,
                controlPlane,
                state,
                mayCreate);
    }

    /** Looks up the view's classes. A class may fail alone, since that stops launches and nothing else. */
    public static ObservedState of(
            ClusterView view,
            Connection connection,
            CloudProvider.ControlPlane controlPlane,
            StoredState state,
            boolean mayCreate) {
        ClusterSettings.Mode registered = connection.registration().mode();
        var classes = new ConcurrentSkipListMap<String, ResolvedClass>();
        var unresolved = new ConcurrentSkipListMap<String, String>();
        var lookups = new ArrayList<Runnable>();
        for (NodeClass nodeClass : view.definitions().classes()) {
            boolean served = !state.settings().observing(registered)
                    || view.definitions().pools().stream()
                            .anyMatch(pool -> pool.template().nodeClass().equals(nodeClass.name())
                                    && state.settings().serves(registered, pool.name()));
            lookups.add(() -> {
                try {
                    classes.put(
                            nodeClass.name(),
                            connection.cloud().resolve(nodeClass, view.clusterDns(), mayCreate && served));
                } catch (PortFailure failure) {
                    unresolved.put(nodeClass.name(), String.valueOf(failure.getMessage()));
                } catch (RuntimeException defect) {
                    unresolved.put(
                            nodeClass.name(),
                            defect + " at "
                                    + Stream.of(defect.getStackTrace()).limit(6).toList());
                }
            });
        }
        connection.cluster().together(lookups);
        return new ObservedState(controlPlane, ClusterDevices.counted(view, classes, state), classes, unresolved);
    }

    ObservedState with(ClusterView changed) {
        return new ObservedState(controlPlane, changed, classes, unresolved);
    }
}
