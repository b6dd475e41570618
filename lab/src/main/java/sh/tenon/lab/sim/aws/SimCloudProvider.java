package sh.tenon.lab.sim.aws;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Digest;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.LookupCache;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.scheduling.model.LaunchOption;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

/** The cloud port on a simulated account, for the stack and cluster of a {@link Simulation}. */
public final class SimCloudProvider implements CloudProvider {
    private static final Duration TEMPLATE_GRACE = Duration.ofHours(1);

    private final SimEc2 ec2;
    private final InstantSource clock;
    private final Supplier<Optional<String>> clusterId;
    private final LookupCache lookups = new LookupCache();

    public SimCloudProvider(SimEc2 ec2, InstantSource clock, Supplier<Optional<String>> clusterId) {
        this.ec2 = ec2;
        this.clock = clock;
        this.clusterId = clusterId;
    }

    static boolean ours(Instance instance) {
        return instance.tag(Keys.STACK_TAG).equals(Defaults.STACK)
                && instance.tag(Keys.CLUSTER_TAG).equals(Defaults.CLUSTER);
    }

    @Override
    public LookupCache lookups() {
        return lookups;
    }

    @Override
    public Optional<ControlPlane> controlPlane() {
        return lookUp(
                        "cluster",
                        () -> clusterId
                                .get()
                                .map(id -> new ControlPlane(
                                        id, ec2.images.version(), ScoringStrategy.DEFAULT, ec2.zonalShifts)))
                .map(ControlPlane.class::cast)
                .map(saved -> {
                    // Each cluster has an endpoint of its own, so the simulator's one API server must not answer for an
                    // earlier cluster.
                    if (clusterId.get().equals(Optional.of(saved.id()))) return saved;
                    throw new PortFailure(
                            PortFailure.Kind.UNREACHABLE, "the endpoint of " + saved.id() + " does not answer");
                });
    }

    /** An answer is saved as its place in the account's list of all that it has given. */
    private Optional<Object> lookUp(String key, Supplier<Optional<?>> answer) {
        return lookups.get(key, () -> {
                    if (ec2.lookupsDown)
                        throw new PortFailure(PortFailure.Kind.UNREACHABLE, "the look-up of " + key + " timed out");
                    return answer.get().map(ec2::numberOf);
                })
                .map(number -> ec2.answers.get(Integer.parseInt(number)));
    }

    @Override
    public ResolvedClass resolve(NodeClass nodeClass, @Nullable String clusterDns, boolean mayCreate) {
        var resolved = (ResolvedClass)
                lookUp("class#" + ec2.numberOf(nodeClass), () -> Optional.of(ec2.images.resolve(nodeClass)))
                        .orElseThrow();
        return resolved.withSubnets(resolved.subnets().stream()
                .map(subnet -> new ResolvedClass.Subnet(
                        subnet.id(), subnet.zone(), subnet.zoneId(), ec2.freeAddresses(subnet.id(), subnet.zone())))
                .toList());
    }

    @Override
    public List<LaunchTemplate> templates(
            ResolvedClass nodeClass, @Nullable String clusterDns, Boot boot, List<LaunchOption> choices) {
        var labels = new TreeMap<>(boot.labels());
        labels.put(Keys.NODE_CLASS, nodeClass.spec().name());
        String content = labels + "" + boot.taints() + new TreeMap<>(nodeClass.fingerprint());
        var made = new HashMap<String, LaunchTemplate>();
        return choices.stream()
                .map(choice -> made.computeIfAbsent(
                        choice.type().imageId() + choice.offering().reservation(), variant -> {
                            String id = "lt-" + Digest.of(content + variant, 17);
                            ec2.fleets.templates.put(
                                    id,
                                    new SimFleets.Template(
                                            nodeClass,
                                            new Boot(labels, boot.taints()),
                                            choice.offering().reservation()));
                            ec2.fleets.templatesMadeAt.putIfAbsent(id, clock.instant());
                            return new LaunchTemplate(id, "1");
                        }))
                .toList();
    }

    @Override
    public List<FleetReply> launch(List<FleetRequest> requests) {
        return requests.stream().map(ec2.fleets::create).toList();
    }

    @Override
    public List<Instance> instances() {
        return instances(ec2.servers.keySet());
    }

    @Override
    public List<Instance> instances(Collection<String> ids) {
        return ids.stream()
                .distinct()
                .flatMap(id -> ec2.listed(id).stream())
                .filter(SimCloudProvider::ours)
                .toList();
    }

    @Override
    public List<InterruptionNotice> statusCheckFailures(Collection<String> instanceIds) {
        return instanceIds.stream()
                .map(ec2.servers::get)
                .filter(server -> server != null && server.instance.alive())
                .map(server -> server.impairment)
                .filter(Objects::nonNull)
                .toList();
    }

    @Override
    public Map<String, String> terminate(Collection<String> instanceIds) {
        var refused = new TreeMap<String, String>();
        for (String id : instanceIds) {
            Optional<Instance> instance = ec2.listed(id);
            if (instance.isEmpty()) refused.put(id, "InvalidInstanceID.NotFound");
            else if (!ours(instance.get())) refused.put(id, "UnauthorizedOperation");
            else ec2.terminate(id);
        }
        return refused;
    }

    @Override
    public void name(String instanceId, String nodeName) {
        if (ec2.listed(instanceId).isEmpty())
            throw new PortFailure(PortFailure.Kind.REFUSED, "CreateTags: InvalidInstanceID.NotFound");
        ec2.edit(instanceId, instance -> instance.withTags(Workload.plus(instance.tags(), "Name", nodeName)));
    }

    @Override
    public void collectGarbage(Set<String> templateIdsInUse, List<NodeClass> classes) {
        Instant cutOff = clock.instant().minus(TEMPLATE_GRACE);
        ec2.fleets
                .templatesMadeAt
                .entrySet()
                .removeIf(made -> made.getValue().isBefore(cutOff) && !templateIdsInUse.contains(made.getKey()));
        ec2.fleets.templates.keySet().retainAll(ec2.fleets.templatesMadeAt.keySet());
    }
}
