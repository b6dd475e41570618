package sh.tenon.lab.local.kubernetes;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeConditionBuilder;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.NodeStatusBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import sh.tenon.core.GoDuration;
import sh.tenon.lab.local.aws.LabInstance;
import sh.tenon.lab.local.aws.MotoControl;
import sh.tenon.lab.local.support.Json;
import tools.jackson.databind.JsonNode;

/**
 * The instances of one cluster, acting as nodes. Each waits out its boot time, registers a Node, renews its lease, and
 * reports its pods as running. {@link Kubelets} feeds it the changes of instances, Nodes and pods.
 */
final class FakeNodes {

    private static final String LEASE_NAMESPACE = "kube-node-lease";

    private static final Duration ATTACH_POLL = Duration.ofMillis(500);
    private static final Duration STATUS_PERIOD = Duration.ofSeconds(10);
    private static final Duration JOIN_RETRY = Duration.ofSeconds(2);
    /** Half the kubelet's rate, and well inside the 50 seconds after which a silent node counts as unreachable. */
    private static final Duration LEASE_RENEWAL = Duration.ofSeconds(20);
    /** EKS removes the Node of a terminated instance once it has turned unreachable. */
    private static final Duration NODE_REMOVAL = Duration.ofSeconds(55);

    private static final double GOLDEN_RATIO = 0.618034;

    private static final class Machine {
        final LabInstance instance;
        final Map<String, BoundPod> pods = new HashMap<>();
        volatile boolean alive = true;
        boolean networked;
        String name = "";
        Quantity podLimit = new Quantity("0");
        Map<String, Quantity> devices = Map.of();
        Node node = new NodeBuilder().withNewSpec().endSpec().build();

        Machine(LabInstance instance) {
            this.instance = instance;
        }
    }

    private final String cluster;
    private final KubernetesClient client;
    private final MotoControl moto;
    private final KubeletWorkQueue workQueue = new KubeletWorkQueue();
    private final KubeletBehaviour behaviour = new KubeletBehaviour();
    private final Map<String, Machine> byInstance = new HashMap<>();
    private final Map<String, Machine> byNode = new HashMap<>();
    private final Map<String, String> refusals = new ConcurrentHashMap<>();
    private final Set<String> deletedNodes = new HashSet<>();
    private final Set<String> handled = new HashSet<>();
    private final Set<String> clearableTaints = new HashSet<>();

    FakeNodes(String cluster, KubernetesClient client, MotoControl moto) {
        this.cluster = cluster;
        this.client = client;
        this.moto = moto;
    }

    KubeletBehaviour behaviour() {
        return behaviour;
    }

    Map<String, String> refusals() {
        return Map.copyOf(refusals);
    }

    void stop() {
        workQueue.stop();
    }

    synchronized void onInstance(LabInstance instance) {
        Machine known = byInstance.get(instance.id());
        if (known == null && instance.alive()) {
            double position = byInstance.size() * GOLDEN_RATIO % 1;
            Duration boot = behaviour.minBootTime.plusMillis((long) (position
                    * behaviour.maxBootTime.minus(behaviour.minBootTime).toMillis()));
            var machine = new Machine(instance);
            byInstance.put(instance.id(), machine);
            workQueue.after(boot, () -> join(machine));
        } else if (known != null && !instance.alive()) {
            known.alive = false;
            if (!known.name.isEmpty()) {
                workQueue.after(
                        NODE_REMOVAL, () -> client.nodes().withName(known.name).delete());
            }
        }
    }

    synchronized void onNode(Node node, boolean deleted) {
        String name = node.getMetadata().getName();
        Machine machine = byNode.get(name);
        if (machine == null) {
            return;
        }
        machine.node = node;
        if (deleted) {
            deletedNodes.add(name);
            machine.pods.values().forEach(pod -> syncPod(machine, pod));
            workQueue.now(() ->
                    client.leases().inNamespace(LEASE_NAMESPACE).withName(name).delete());
            workQueue.now(() -> client.storage().v1().csiNodes().withName(name).delete());
        } else {
            clearTaints(machine);
            restorePodLimit(machine);
        }
    }

    /** A kubelet checks its Node's status on a timer, and puts back what somebody else has changed. */
    private void restorePodLimit(Machine machine) {
        if (machine.alive
                && !machine.podLimit.equals(
                        machine.node.getStatus().getAllocatable().get("pods"))) {
            long period = STATUS_PERIOD.toMillis();
            long now = System.currentTimeMillis();
            var status = new NodeStatusBuilder().addToAllocatable("pods", machine.podLimit);
            once(
                    "restore " + machine.name + " in period " + now / period,
                    Duration.ofMillis(period - now % period),
                    () -> report(machine, status));
        }
    }

    synchronized void onPod(Pod changed, boolean deleted) {
        Machine machine = byNode.get(changed.getSpec().getNodeName());
        if (machine == null) {
            return;
        }
        var pod = new BoundPod(changed);
        if (deleted) {
            machine.pods.remove(pod.uid());
            return;
        }
        machine.pods.put(pod.uid(), pod);
        syncPod(machine, pod);
        if (pod.running() && pod.cni() && !machine.networked) {
            onNetworkReady(machine);
        }
        behaviour.taintRemovers.forEach((key, prefix) -> {
            if (pod.running() && pod.name().startsWith(prefix) && clearableTaints.add(key)) {
                byNode.values().forEach(this::clearTaints);
            }
        });
    }

    private void join(Machine machine) {
        if (!machine.alive) {
            return;
        }
        String id = machine.instance.id();
        if (!behaviour.joining) {
            refusals.put(id, "its kubelet never starts");
            return;
        }
        JsonNode boot = moto.call("boot", id, cluster);
        String refusal = boot.has("refusal") ? Json.text(boot, "/refusal") : register(machine, boot);
        if (refusal.isEmpty()) {
            refusals.remove(id);
            workQueue.now(() -> client.resource(lease(machine)).create());
            workQueue.now(() ->
                    client.resource(typed(boot.path("csiNode"), CSINode.class)).create());
            workQueue.after(LEASE_RENEWAL, () -> renew(machine));
        } else {
            refusals.put(id, refusal);
            workQueue.after(JOIN_RETRY, () -> join(machine));
        }
    }

    /** Why the API server refused the Node; empty if it took it. */
    private String register(Machine machine, JsonNode boot) {
        Node node = typed(boot.path("node"), Node.class);
        node.getStatus().setConditions(List.of(ready("False", "NetworkPluginNotReady")));
        synchronized (this) {
            machine.name = node.getMetadata().getName();
            machine.podLimit = requireNonNull(node.getStatus().getAllocatable().get("pods"));
            var devices = new HashMap<>(typed(Json.of("capacity", boot.path("devices")), NodeStatus.class)
                    .getCapacity());
            behaviour.devicePlugins.forEach((resource, amount) -> devices.put(resource, new Quantity(amount)));
            machine.devices = devices;
            byNode.put(machine.name, machine);
        }
        try {
            client.resource(node).create();
            return "";
        } catch (KubernetesClientException e) {
            return e.getCode() == 409 ? "" : String.valueOf(e.getMessage());
        }
    }

    private void renew(Machine machine) {
        if (machine.alive) {
            client.resource(lease(machine)).patch(PatchContext.of(PatchType.JSON_MERGE));
            workQueue.after(LEASE_RENEWAL, () -> renew(machine));
        }
    }

    private static Lease lease(Machine machine) {
        return new LeaseBuilder()
                .withNewMetadata()
                .withNamespace(LEASE_NAMESPACE)
                .withName(machine.name)
                .endMetadata()
                .withNewSpec()
                .withHolderIdentity(machine.name)
                .withLeaseDurationSeconds(40)
                .withRenewTime(ZonedDateTime.now(ZoneOffset.UTC))
                .endSpec()
                .build();
    }

    private static NodeCondition ready(String status, String reason) {
        String now = Instant.now().toString();
        return new NodeConditionBuilder()
                .withType("Ready")
                .withStatus(status)
                .withReason(reason)
                .withLastHeartbeatTime(now)
                .withLastTransitionTime(now)
                .build();
    }

    private void report(Machine machine, NodeStatusBuilder status) {
        Node patch = new NodeBuilder()
                .withNewMetadata()
                .withName(machine.name)
                .endMetadata()
                .withStatus(status.build())
                .build();
        client.resource(patch).status().patch(PatchContext.of(PatchType.STRATEGIC_MERGE));
    }

    private <T> T typed(JsonNode object, Class<T> type) {
        return client.getKubernetesSerialization().convertValue(object, type);
    }

    private void onNetworkReady(Machine machine) {
        machine.networked = true;
        workQueue.now(() -> report(machine, new NodeStatusBuilder().withConditions(ready("True", "KubeletReady"))));
        if (!machine.devices.isEmpty()) {
            workQueue.after(
                    behaviour.deviceDelay,
                    () -> report(
                            machine,
                            new NodeStatusBuilder()
                                    .withCapacity(machine.devices)
                                    .withAllocatable(machine.devices)));
        }
        machine.pods.values().forEach(pod -> syncPod(machine, pod));
        clearTaints(machine);
    }

    /** Starts or stops a pod, once. Those of a deleted Node go at once, where the pod collector would take a minute. */
    private void syncPod(Machine machine, BoundPod pod) {
        if (deletedNodes.contains(machine.name)) {
            once("remove " + pod.uid(), Duration.ZERO, () -> pod.remove(client));
        } else if (!machine.alive) {
            return;
        } else if (pod.gracePeriod() != null) {
            Duration time = Collections.min(List.of(behaviour.stopTime.plus(pod.preStopSleep()), pod.gracePeriod()));
            once("stop " + pod.uid() + " in " + time, time, () -> pod.remove(client));
        } else if (pod.pending() && (machine.networked || pod.hostNetwork() || pod.cni())) {
            once("start " + pod.uid(), Duration.ZERO, () -> startOnceAttached(machine, pod));
        } else if (pod.running() && pod.ready() != pod.readinessGatesPass() && Readiness.isNodeReady(machine.node)) {
            // The node controller marks pods unready on a stale view of their node, and a kubelet puts that right.
            once("ready " + pod.uid() + " at " + pod.version(), Duration.ZERO, () -> pod.start(client));
        } else if (pod.running() && !pod.runTime().isEmpty()) {
            once("end " + pod.uid(), GoDuration.parse(pod.runTime()).orElse(Duration.ZERO), () -> {
                if (runs(machine, pod)) {
                    pod.end(client);
                }
            });
        }
    }

    private void startOnceAttached(Machine machine, BoundPod pod) {
        if (EbsDriver.attached(client, pod.namespace(), pod.claims(), machine.name)) {
            pod.start(client);
        } else if (runs(machine, pod)) {
            workQueue.after(ATTACH_POLL, () -> startOnceAttached(machine, pod));
        }
    }

    private synchronized boolean runs(Machine machine, BoundPod pod) {
        return machine.alive && machine.pods.containsKey(pod.uid());
    }

    private void clearTaints(Machine machine) {
        Node cleared = machine.node
                .edit()
                .editSpec()
                .removeMatchingFromTaints(taint -> clearableTaints.contains(taint.getKey()))
                .endSpec()
                .build();
        if (machine.networked
                && cleared.getSpec().getTaints().size()
                        < machine.node.getSpec().getTaints().size()) {
            once(
                    "untaint " + cleared.getMetadata().getResourceVersion(),
                    Duration.ZERO,
                    () -> client.resource(cleared).update());
        }
    }

    private void once(String what, Duration delay, Runnable call) {
        if (handled.add(what)) {
            workQueue.after(delay, call);
        }
    }
}
