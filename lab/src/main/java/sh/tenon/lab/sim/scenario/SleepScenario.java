package sh.tenon.lab.sim.scenario;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.pool.SleepSettings;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.invariant.InvariantChecker;
import sh.tenon.lab.sim.invariant.SleepInvariants;
import sh.tenon.lab.sim.kubernetes.SimKubernetes;
import sh.tenon.lab.sim.kubernetes.Workload;

/**
 * A night of the faulty day. A cluster with DNS, a webhook that fails closed and zonal volumes goes to sleep and wakes, by
 * command or on a schedule, while faults strike. It has a generator of its own, so the rest of the day is the same without it.
 */
final class SleepScenario {
    private static final Set<Fault> CERTAIN =
            EnumSet.of(Fault.CRASH_BEFORE_CALL, Fault.CRASH_AFTER_CALL, Fault.LOST_MESSAGE);
    private static final Set<Fault> POSSIBLE = EnumSet.of(
            Fault.TIMEOUT,
            Fault.FAILED_CALL,
            Fault.THROTTLING,
            Fault.SLOW_CALL,
            Fault.TWO_PASSES,
            Fault.REPEATED_MESSAGE,
            Fault.LATE_MESSAGE,
            Fault.LAGGING_READS,
            Fault.CLOCK_SKEW,
            Fault.PARTIAL_VIEW,
            Fault.API_SERVER_DOWN,
            Fault.NODE_WRITES_REFUSED,
            Fault.STOCK_OUT,
            Fault.SPOT_INTERRUPTION,
            Fault.INSTANCE_KILLED,
            Fault.NODE_DELETED);
    private static final Duration FAULT_PERIOD = Duration.ofMinutes(8);
    /** Time for the volumes of a node that died to be detached by force, and for what it ran to be replaced. */
    private static final Duration FULL_NIGHT = Duration.ofMinutes(45);

    private static final Duration QUIET = Duration.ofMinutes(10);
    private static final ZoneId ZONE = ZoneId.of("Asia/Kolkata");

    private final Simulation simulation;
    private final InvariantChecker checker;
    private final Random random;
    private final List<SimulationResult.InjectedFault> injected;
    private final Consumer<Duration> run;

    /** @param run lets this much time pass, unless an invariant is broken first */
    SleepScenario(
            Simulation simulation,
            InvariantChecker checker,
            Random random,
            List<SimulationResult.InjectedFault> injected,
            Consumer<Duration> run) {
        this.simulation = simulation;
        this.checker = checker;
        this.random = random;
        this.injected = injected;
        this.run = run;
    }

    static void addSystem(SimKubernetes kube) {
        Workload dns = Workload.deployment("coredns", 2, 100, 70)
                .shaped(spec -> spec.withNamespace("kube-system").withPriority(2_000_000_000));
        Workload webhook = Workload.deployment("gate", 2, 100, 128).shaped(spec -> spec.withNamespace("policy"));
        kube.apply(
                dns,
                webhook,
                Workload.statefulSet("db", 3, 500, 1024).withVolume(true).withShutdown(Duration.ofSeconds(20)));
        kube.minAvailable(dns.key(), 1);
        kube.failClosed(webhook, LabelSelector.of(Map.of("kubernetes.io/metadata.name", "default")));
    }

    /** Ends when the faults that strike the waking have stopped. */
    void run() {
        SimKubernetes kube = simulation.kube();
        Instant from = simulation.now().truncatedTo(ChronoUnit.MINUTES).plus(Duration.ofMinutes(1));
        // Some nights end before the last pod has stopped.
        boolean cutShort = random.nextInt(4) == 0;
        Instant until = from.plus(cutShort ? Duration.ofMinutes(1 + random.nextInt(6)) : FULL_NIGHT);
        Duration deadline = Duration.ofMinutes(1 + random.nextInt(5));
        boolean force = random.nextBoolean()
                && kube.workloads().stream()
                        .noneMatch(workload -> workload.name().equals(Trait.LOCAL_VOLUMES.label()));
        var schedule = new SleepSchedule(
                cron(from),
                cron(until.plus(SleepSchedule.DEFAULT_LEAD)),
                ZONE.getId(),
                SleepSchedule.DEFAULT_LEAD,
                deadline,
                force);
        Set<String> pools = kube.pools().stream().map(NodePool::name).collect(Collectors.toSet());
        switch (random.nextInt(3)) {
            case 0 -> tell(SleepSettings.NONE.withSchedule(schedule));
            case 1 -> {
                pools = Set.of("default");
                kube.apply(kube.pool("default").withSleep(schedule));
            }
            default -> {
                simulation.after(timeTo(from), () -> tell(SleepSettings.NONE.sleeping(from, deadline, force)));
                simulation.after(timeTo(until), () -> tell(SleepSettings.NONE.woken(until)));
            }
        }
        checker.sleep().expect(new SleepInvariants.Night(pools, from, until, deadline, force));
        underFaults(Fault.WHILE_GOING_TO_SLEEP, cutShort ? timeTo(until) : FAULT_PERIOD);
        if (!cutShort) {
            run.accept(timeTo(until).minusMinutes(1));
            if (checker.violations().isEmpty())
                checker.sleep().checkAsleep(simulation.now().minus(QUIET));
        }
        underFaults(Fault.WHILE_WAKING, FAULT_PERIOD.dividedBy(2));
    }

    private void underFaults(Fault stage, Duration time) {
        if (!checker.violations().isEmpty()) return;
        var injector = new FaultInjector(simulation, random, checker, POSSIBLE, CERTAIN);
        run.accept(time);
        injector.stop();
        injector.injected()
                .forEach(fault -> injected.add(new SimulationResult.InjectedFault(
                        fault.at(), stage, (fault.fault().label() + " " + fault.detail()).strip())));
    }

    private void tell(SleepSettings settings) {
        simulation.store(ClusterSettings.NONE.withSleep(settings));
        simulation.wake();
    }

    private Duration timeTo(Instant time) {
        return Duration.between(simulation.now(), time);
    }

    private static String cron(Instant time) {
        ZonedDateTime local = time.atZone(ZONE);
        return "%d %d %d * *".formatted(local.getMinute(), local.getHour(), local.getDayOfMonth());
    }
}
