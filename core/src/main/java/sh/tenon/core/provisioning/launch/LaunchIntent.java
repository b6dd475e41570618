package sh.tenon.core.provisioning.launch;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.NodeTypes;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.ClusterEvent;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.provisioning.reservation.PodReservations;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.PodRef;
import sh.tenon.core.state.WorkloadHealth;

/** A launch and its claims, as they are stored before EC2 is called. */
record LaunchIntent(Launch launch, List<NodeClaim> claims) {
    private static final int ALTERNATIVES = 4;

    static LaunchIntent of(
            ReconcileContext pass,
            Snapshot snapshot,
            LaunchBatch order,
            ResolvedClass nodeClass,
            Subnets subnets,
            @Nullable String moveId) {
        NodePool pool = order.pool();
        List<LaunchTemplate> templates =
                pass.cloud().templates(nodeClass, snapshot.cluster().clusterDns(), boot(order), order.choices());
        var overrides = new LinkedHashMap<String, FleetRequest.Option>();
        for (int i = 0; i < templates.size(); i++) {
            LaunchOption choice = order.choices().get(i);
            String zone = choice.offering().zone();
            // EC2 refuses a request that names a type twice in one zone, as two reservations for it would.
            overrides.putIfAbsent(
                    choice.type().name() + "/" + zone,
                    new FleetRequest.Option(
                            templates.get(i),
                            choice.type().name(),
                            zone,
                            subnets.roomiest(zone).orElseThrow().id(),
                            choice.type().imageId()));
        }
        String id = pass.newId();
        var request = new FleetRequest(
                id,
                order.capacityType(),
                order.nodes().size(),
                List.copyOf(overrides.values()),
                pool.priceTerms().changesInstancePrices(),
                tags(snapshot, pool, nodeClass.spec(), id),
                nodeClass.spec().plain().context());
        LaunchOption first = order.choices().get(0);
        List<NodeClaim> claims = order.nodes().stream()
                .map(node -> NodeClaimFactory.blank(pass.newId(), snapshot, pool.name(), pool.template())
                        .launchId(id)
                        .classFingerprint(nodeClass.fingerprint())
                        .labels(first.nodeLabels(pool, node.pickedLabels()))
                        .charge(node.charge())
                        .allocatable(DeviceCounts.withoutDevices(first.type().allocatable()))
                        .awaitedResources(node.requested().amounts().keySet().stream()
                                .filter(Resources::extended)
                                .toList())
                        .awaitedDrivers(snapshot.cluster()
                                .devices()
                                .driversFor(
                                        node.requested(),
                                        pool.name(),
                                        node.choices().stream()
                                                .map(LaunchOption::type)
                                                .distinct()
                                                .toList()))
                        .volumeLimit(first.type().volumeLimit())
                        .hourlyCost(node.hourlyCost())
                        .podReservations(PodReservations.reservationsFor(node.pods()))
                        .boughtFor(node.pods().stream()
                                .map(WorkloadHealth::ownerOf)
                                .distinct()
                                .sorted()
                                .toList())
                        .moveId(moveId)
                        .build())
                .toList();
        return new LaunchIntent(new Launch(id, pool.name(), request, order.pickedLabels(), pass.now()), claims);
    }

    StateChange change(LaunchBatch order, String trigger) {
        var change = new StateChange().put(launch);
        claims.forEach(change::put);
        var pods = new ArrayList<PodRef>();
        for (int i = 0; i < claims.size(); i++) {
            for (Pod pod : order.nodes().get(i).pods())
                pods.add(new PodRef(pod.key(), pod.workload(), claims.get(i).name()));
        }
        PriceAdjustments terms = order.pool().priceTerms();
        LaunchOption first = order.choices().get(0);
        var seen = new HashSet<>(Set.of(first.type().name()));
        List<AuditRecord.Option> alternatives = order.choices().stream()
                .filter(choice -> seen.add(choice.type().name()))
                .limit(ALTERNATIVES)
                .map(choice -> option(choice, terms, whyBehind(choice, first, terms)))
                .toList();
        String summary = "Launching %d %s %s in pool %s for %s"
                .formatted(
                        claims.size(),
                        order.capacityType().label(),
                        first.type().name(),
                        launch.pool(),
                        TextFormat.count(pods.size(), "pod"));
        return change.audit(AuditRecord.about(claims, AuditRecord.Kind.LAUNCH, trigger, summary)
                .pods(pods)
                .choice(option(first, terms, ""))
                .alternatives(alternatives)
                .details(Map.of("launch", launch.id())));
    }

    /** Tells each pending pod which claim is for it. */
    List<ClusterEvent> events(LaunchBatch order) {
        var events = new ArrayList<ClusterEvent>();
        for (int i = 0; i < claims.size(); i++) {
            String message = "a node is being launched for it: claim %s of pool %s"
                    .formatted(claims.get(i).name(), launch.pool());
            order.nodes().get(i).pods().stream()
                    .filter(Pod::unschedulable)
                    .forEach(pod -> events.add(ClusterEvent.on(pod, false, "Nominated", message)));
        }
        return events;
    }

    private static AuditRecord.Option option(LaunchOption choice, PriceAdjustments terms, String note) {
        return new AuditRecord.Option(
                choice.type().name(),
                choice.offering().zone(),
                choice.offering().capacityType().label(),
                choice.hourlyCost(terms),
                note);
    }

    private static String whyBehind(LaunchOption choice, LaunchOption first, PriceAdjustments terms) {
        double more = choice.hourlyCost(terms) - first.hourlyCost(terms);
        return more < 0.00005
                ? "costs the same, and EC2 may launch it instead if the first is out of stock"
                : "costs %s more, and EC2 may launch it instead if the first is out of stock"
                        .formatted(TextFormat.hourly(more));
    }

    private static CloudProvider.Boot boot(LaunchBatch order) {
        NodeTemplate template = order.pool().template();
        var labels = new TreeMap<>(template.labels());
        labels.putAll(order.pickedLabels());
        labels.put(Keys.NODE_POOL, order.pool().name());
        labels.put(Keys.CAPACITY_TYPE, order.capacityType().label());
        if (LaunchBatch.needsEfa(order.nodes().get(0))) labels.put(NodeTypes.EFA_LABEL, "true");
        return new CloudProvider.Boot(
                labels,
                Stream.of(template.taints(), template.startupTaints(), List.of(Taint.UNREGISTERED))
                        .flatMap(List::stream)
                        .distinct()
                        .toList());
    }

    private static Map<String, String> tags(Snapshot snapshot, NodePool pool, NodeClass nodeClass, String launchId) {
        ClusterRegistration registration = snapshot.registration();
        var tags = new TreeMap<>(nodeClass.tags());
        tags.put("kubernetes.io/cluster/" + registration.cluster(), "owned");
        tags.put("eks:eks-cluster-name", registration.cluster());
        tags.put(Keys.NODE_POOL, pool.name());
        tags.put(Keys.STACK_TAG, registration.stack());
        tags.put(Keys.CLUSTER_TAG, registration.cluster());
        tags.put(Keys.CLUSTER_ID_TAG, snapshot.controlPlane().id());
        tags.put(Keys.POOL_TAG, pool.name());
        tags.put(Keys.NODE_CLASS, nodeClass.name());
        tags.put(Keys.LAUNCH_TAG, launchId);
        return tags;
    }
}
