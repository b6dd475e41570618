package sh.tenon.lab.sim.aws;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InstanceBuilder;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.UnavailableOfferings;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.engine.VirtualClock;

/** The simulated EC2 account: its instances, what it has in stock, and what can go wrong with both. */
public final class SimEc2 {
    /** Stands for every type, zone or capacity type. */
    public static final String ANY = "*";

    private static final Duration SPOT_WARNING = Duration.ofMinutes(2);
    private static final Duration PENDING = Duration.ofSeconds(10);
    private static final Duration SHUTTING_DOWN = Duration.ofSeconds(30);
    private static final Duration LISTED_AFTER_END = Duration.ofHours(1);
    private static final int SUBNET_SIZE = 8187;

    final VirtualClock clock;
    private final Random random;
    private final Consumer<InterruptionNotice> notices;
    private final Consumer<SimInstance> boot;
    private final Consumer<SimInstance> died;
    private final List<SimInstance> everLaunched = new ArrayList<>();
    final Map<String, Integer> subnetSizes = new HashMap<>();
    private final Map<String, Integer> addressesInUse = new HashMap<>();
    private Duration readLag = Duration.ofSeconds(2);
    private boolean flickering;

    /** Those that EC2 still knows of. */
    final Map<String, SimInstance> servers = new LinkedHashMap<>();

    /** Whether EKS, SSM and IAM fail every call. */
    boolean lookupsDown;

    final List<Object> answers = new ArrayList<>();

    @Nullable
    Map<String, Instant> zonalShifts;

    final SimFleets fleets;
    final SimImages images;

    public SimEc2(
            VirtualClock clock,
            Random random,
            Catalog catalog,
            Consumer<InterruptionNotice> notices,
            Consumer<SimInstance> boot,
            Consumer<SimInstance> died) {
        this.clock = clock;
        this.random = random;
        this.notices = notices;
        this.boot = boot;
        this.died = died;
        this.fleets = new SimFleets(this, clock);
        this.images = new SimImages(catalog, clock);
    }

    /** The instances that are pending or running, oldest first, as they really are. */
    public List<Instance> running() {
        return alive().map(server -> server.instance).toList();
    }

    /** Every instance there has been, oldest first, as it is now. */
    public List<Instance> launched() {
        return everLaunched.stream().map(server -> server.instance).toList();
    }

    /** USD an hour for what is running, at list prices, with disks. */
    public double hourlyCost() {
        return alive().mapToDouble(SimInstance::hourlyCost).sum();
    }

    public double hourlyCost(String instanceId) {
        return server(instanceId).hourlyCost();
    }

    /** What an instance's type has, as its class counts it. */
    public Resources capacity(String instanceId) {
        return server(instanceId).type.capacity();
    }

    /** USD spent so far. An instance is paid for until it starts to shut down, and for at least a minute. */
    public double dollars() {
        return everLaunched.stream()
                .mapToDouble(server -> {
                    Duration ran = Duration.between(
                            server.instance.launchedAt(), requireNonNullElse(server.endedAt, clock.instant()));
                    return server.hourlyCost() * Math.max(60_000, ran.toMillis()) / 3_600_000;
                })
                .sum();
    }

    /** Leaves this many more to be launched. Each of the first three may be {@link #ANY}. */
    public void stock(String type, String zone, String capacityType, int instances) {
        fleets.stock.put(UnavailableOfferings.offering(type, zone, capacityType), instances);
    }

    public void stockOut(String type, String zone, String capacityType) {
        stock(type, zone, capacityType, 0);
    }

    /** Ends every stock-out, quota and fleet error. */
    String numberOf(Object answer) {
        int index = answers.lastIndexOf(answer);
        if (index < 0) answers.add(answer);
        return String.valueOf(index < 0 ? answers.size() - 1 : index);
    }

    public List<NodeType> types(NodeClass nodeClass) {
        return images.resolve(nodeClass).types();
    }

    public void lookupsDown(boolean down) {
        lookupsDown = down;
    }

    /** Enables zonal shift, with these shifts: when each ends, by zone id. */
    public void zonalShifts(Map<String, Instant> shifts) {
        zonalShifts = shifts;
    }

    public void restock() {
        fleets.stock.clear();
        fleets.vcpuQuotas.clear();
        fleets.errors = request -> Optional.empty();
    }

    public void quota(CapacityType capacityType, int vcpus) {
        fleets.vcpuQuotas.put(capacityType, vcpus);
    }

    /** A launch or a change of state takes up to this long to show in reads. */
    public void lagReads(Duration atMost) {
        readLag = atMost;
    }

    /** While a change lags, half of the reads show it, so a later read may be older than an earlier one. */
    public void flickerReads() {
        flickering = true;
    }

    /** Publishes a newer AMI, which every class picks up. */
    public void releaseImage() {
        images.release(true);
    }

    /** Publishes a newer AMI whose instances run and never join. */
    public void releaseBrokenImage() {
        images.release(false);
    }

    /** Changes an instance behind Tenon's back, as an organisation does that adds a security group. */
    public void edit(String instanceId, UnaryOperator<Instance> change) {
        server(instanceId).instance = change.apply(server(instanceId).instance);
    }

    /** Starts an instance of somebody else's, which never joins, and which no figure here counts. */
    public Instance addForeign(Map<String, String> tags) {
        NodeType type = images.resolve(Defaults.nodeClass("foreign")).types().get(0);
        Offering offering = type.offerings().get(0);
        Instance instance =
                describe(type, offering, tags).state(Instance.Lifecycle.RUNNING).build();
        servers.put(
                instance.id(), new SimInstance(instance, type, offering, new CloudProvider.Boot(Map.of(), List.of())));
        return instance;
    }

    /** A spot warning now, and the end of the instance in two minutes. */
    public void interrupt(String instanceId) {
        SimInstance server = server(instanceId);
        announce(InterruptionNotice.Kind.SPOT_INTERRUPTION, instanceId);
        clock.after(SPOT_WARNING, () -> terminate(server));
    }

    /** Only the event, for any instance id: nothing happens to the instance. */
    public void announce(InterruptionNotice.Kind kind, String instanceId) {
        notices.accept(new InterruptionNotice(kind, instanceId, clock.instant(), 0));
    }

    /** Somebody else terminates it, without warning. */
    public void terminate(String instanceId) {
        terminate(server(instanceId));
    }

    /** Somebody else stops it. It stays until it is terminated. */
    public void stop(String instanceId) {
        end(server(instanceId), Instance.Lifecycle.STOPPED);
    }

    String start(
            FleetRequest request,
            FleetRequest.Option option,
            SimFleets.Template template,
            NodeType type,
            Offering offering) {
        Offering.Reservation reservation = offering.reservation();
        Instance instance = describe(type, offering, request.tags())
                .imageId(option.imageId().isEmpty() ? type.imageId() : option.imageId())
                .subnetId(option.subnetId())
                .securityGroupIds(template.nodeClass().securityGroups().stream()
                        .map(ResolvedClass.SecurityGroup::id)
                        .toList())
                .reservationId(reservation == null ? null : reservation.id())
                .placementGroupId(template.nodeClass().placementGroupId())
                .build();
        var server = new SimInstance(instance, type, offering, template.boot());
        server.staleUntilMillis = laggedMillis();
        servers.put(instance.id(), server);
        everLaunched.add(server);
        addressesInUse.merge(instance.subnetId(), server.addresses, Integer::sum);
        clock.afterAbout(PENDING, () -> {
            if (server.instance.alive()) become(server, Instance.Lifecycle.RUNNING);
        });
        if (images.joins(instance.imageId())) boot.accept(server);
        return instance.id();
    }

    void terminate(SimInstance server) {
        if (server.terminated() || server.instance.state() == Instance.Lifecycle.SHUTTING_DOWN) return;
        end(server, Instance.Lifecycle.SHUTTING_DOWN);
        clock.afterAbout(SHUTTING_DOWN, () -> {
            addressesInUse.merge(server.instance.subnetId(), -server.addresses, Integer::sum);
            end(server, Instance.Lifecycle.TERMINATED);
            clock.after(LISTED_AFTER_END, () -> servers.remove(server.instance.id()));
        });
    }

    /** The instance as one read shows it. */
    Optional<Instance> listed(String id) {
        return Optional.ofNullable(servers.get(id))
                .map(server -> flickering && random.nextBoolean() ? server.instance : server.listed(clock.millis()));
    }

    long millicoresInUse(CapacityType capacityType) {
        return servers.values().stream()
                .filter(server -> !server.terminated() && server.offering.capacityType() == capacityType)
                .mapToLong(server -> server.type.capacity().millicores())
                .sum();
    }

    int freeAddresses(String subnetId, String zone) {
        return Math.max(0, subnetSizes.getOrDefault(zone, SUBNET_SIZE) - addressesInUse.getOrDefault(subnetId, 0));
    }

    private InstanceBuilder describe(NodeType type, Offering offering, Map<String, String> tags) {
        return InstanceBuilder.builder()
                .id("i-0" + HexFormat.of().toHexDigits(random.nextLong()))
                .state(Instance.Lifecycle.PENDING)
                .type(type.name())
                .zone(offering.zone())
                .capacityType(offering.capacityType())
                .imageId(type.imageId())
                .subnetId("")
                .tags(tags)
                .launchedAt(clock.instant());
    }

    private Stream<SimInstance> alive() {
        return servers.values().stream()
                .filter(server -> server.instance.alive() && SimCloudProvider.ours(server.instance));
    }

    private void end(SimInstance server, Instance.Lifecycle state) {
        if (server.endedAt == null) server.endedAt = clock.instant();
        become(server, state);
        died.accept(server);
        announce(InterruptionNotice.Kind.STOPPED, server.instance.id());
    }

    private void become(SimInstance server, Instance.Lifecycle state) {
        server.stale = server.listed(clock.millis());
        server.staleUntilMillis = Math.max(server.staleUntilMillis, server.stale == null ? 0 : laggedMillis());
        server.instance = server.instance.withState(state);
    }

    private long laggedMillis() {
        return clock.millis() + (long) (readLag.toMillis() * random.nextDouble());
    }

    SimInstance server(String instanceId) {
        return requireNonNull(servers.get(instanceId), () -> "There is no instance " + instanceId);
    }
}
