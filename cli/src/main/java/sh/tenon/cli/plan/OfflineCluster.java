package sh.tenon.cli.plan;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.OfflineClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.nodeclass.SelectorTerm;
import sh.tenon.core.nodeclass.SelectorTermBuilder;
import sh.tenon.core.pass.ClusterDevices;
import sh.tenon.core.pass.ClusterView;
import sh.tenon.core.pass.ObservedState;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.infra.manifest.objects.DeviceReader;

/** The empty cluster that {@code plan} and {@code validate} imagine: every zone has a subnet, and everything is in stock. */
public final class OfflineCluster {
    /** No version has images for both AL2 and Windows Server 2025, so each class is taken at one that suits it. */
    private static final String VERSION = "1.35";

    private static final String LAST_FOR_AL2 = "1.32";

    private OfflineCluster() {}

    static ResolvedClass resolve(NodeClass nodeClass, Catalog catalog) {
        boolean al2 = AmiAlias.of(nodeClass)
                .filter(alias -> alias.family() == AmiFamily.AL2)
                .isPresent();
        return OfflineClass.resolve(nodeClass, catalog, al2 ? LAST_FOR_AL2 : VERSION);
    }

    /** The classes that pools name and the files do not hold. */
    public static List<String> missingClasses(KarpenterResources definitions) {
        Set<String> given = definitions.classes().stream().map(NodeClass::name).collect(Collectors.toSet());
        return definitions.pools().stream()
                .map(pool -> pool.template().nodeClass())
                .filter(name -> !given.contains(name))
                .distinct()
                .sorted()
                .toList();
    }

    /** A missing class is taken for AL2023 with default settings. */
    public static Snapshot holding(Manifests files, Catalog catalog, Instant now) {
        var classes = new TreeMap<String, ResolvedClass>();
        files.definitions().classes().forEach(nodeClass -> classes.put(nodeClass.name(), resolve(nodeClass, catalog)));
        for (String name : missingClasses(files.definitions())) {
            SelectorTerm latest =
                    SelectorTermBuilder.builder().alias("al2023@latest").build();
            classes.put(
                    name,
                    resolve(
                            NodeClass.builder(name, AmiFamily.AL2023)
                                    .amiTerms(List.of(latest))
                                    .build(),
                            catalog));
        }
        ClusterView view = ClusterView.of(
                        files.definitions(),
                        List.of(),
                        files.pods().stream()
                                .map(pod -> pod.withUnschedulable(true))
                                .toList())
                .with()
                .daemonSets(files.daemonSets())
                .storage(files.storage())
                .devices(new ClusterDevices(DeviceReader.withNvidiaClass(files.devices())))
                .namespaceLabels(files.namespaceLabels())
                .build();
        var state = new StoredState(List.of());
        var observed = new ObservedState(
                new CloudProvider.ControlPlane("offline", VERSION),
                ClusterDevices.counted(view, classes, state),
                classes,
                Map.of());
        return new Snapshot(now, ClusterRegistration.of("offline", "offline"), observed, state);
    }
}
