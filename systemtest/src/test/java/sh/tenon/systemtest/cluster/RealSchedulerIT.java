package sh.tenon.systemtest.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.Config;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.kubescheduler.KubeSchedulerModel;
import sh.tenon.core.kubescheduler.framework.FilterFailure;
import sh.tenon.core.scheduling.Scheduler;
import sh.tenon.core.scheduling.model.SchedulingProblem;
import sh.tenon.core.scheduling.model.StateNode;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.lab.local.kubernetes.ControlPlane;
import sh.tenon.lab.local.support.ToolInstaller;
import sh.tenon.lab.packing.BindingOrder;
import sh.tenon.lab.packing.LaunchedPlan;
import sh.tenon.lab.packing.RandomProblems;
import sh.tenon.systemtest.lab.TestTools;

/**
 * Plays plans for random mixes to the real kube-scheduler. It must accept each pod on its planned node, and refuse on the
 * standing nodes each pod that Tenon finds no room for there. The model of the scheduler gives the order, and one refusal of
 * the model's in each mix is put to the real one too. {@code -Dtenon.realMixes=N} tries more, and
 * {@code -Dtenon.deviceMixes=N} more of those with resource claims.
 */
class RealSchedulerIT {
    private static final int MIXES = Integer.getInteger("tenon.realMixes", 300);
    private static final int DEVICE_MIXES = Integer.getInteger("tenon.deviceMixes", 100);
    private static final int AT_ONCE = 16;

    private static ControlPlane plane;
    private static KubeApi api;

    private final AtomicInteger accepted = new AtomicInteger();
    private final AtomicInteger acceptedWithClaims = new AtomicInteger();
    private final AtomicInteger refused = new AtomicInteger();
    private final AtomicInteger refusedForDevices = new AtomicInteger();

    @BeforeAll
    static void start(@TempDir Path folder) {
        TestTools.orSkip(ToolInstaller::kubernetes, Assumptions::abort);
        plane = ControlPlane.start(
                folder, ControlPlane.Options.standard().withControllers(false).withFastClients(true));
        api = KubeApi.of(Config.fromKubeconfig(plane.kubeconfig().toFile()));
    }

    @AfterAll
    static void stop() {
        if (api != null) api.close();
        if (plane != null) plane.close();
    }

    @Test
    void acceptsEveryPlannedPodAndRefusesThoseThatFitNoStandingNode() throws InterruptedException {
        List<String> failures = failures(MIXES, seed -> play(seed, RandomProblems.of(seed, 8), null));
        System.out.printf("%d mixes: %s pods accepted, %s refused%n", MIXES, accepted, refused);
        assertThat(failures).isEmpty();
        assertThat(accepted).hasValueGreaterThan(2 * MIXES);
        assertThat(refused).hasValueGreaterThan(MIXES);
    }

    @Test
    void allocatesDevicesForEveryPlannedPodWithResourceClaims() throws InterruptedException {
        Assumptions.assumeTrue(api.find(RealSchedulerHarness.DEVICE_API).isPresent(), "needs Kubernetes 1.34");
        List<String> failures = failures(DEVICE_MIXES, seed -> {
            var devices = new RandomDevices(seed);
            play(seed, devices.addTo(RandomProblems.of(seed, 10)), devices);
        });
        System.out.printf(
                "%d mixes: %s pods accepted, %s of them with claims; %s refused, %s of them for devices alone%n",
                DEVICE_MIXES, accepted, acceptedWithClaims, refused, refusedForDevices);
        assertThat(failures).isEmpty();
        assertThat(acceptedWithClaims).hasValueGreaterThan(DEVICE_MIXES);
        assertThat(refusedForDevices).hasValueGreaterThan(DEVICE_MIXES / 10);
    }

    private static List<String> failures(int mixes, IntConsumer play) throws InterruptedException {
        ExecutorService threads = Executors.newFixedThreadPool(AT_ONCE);
        var failures = new ArrayList<String>();
        try {
            var runs = new TreeMap<Integer, Future<?>>();
            IntStream.rangeClosed(1, mixes).forEach(seed -> runs.put(seed, threads.submit(() -> play.accept(seed))));
            for (var run : runs.entrySet()) {
                try {
                    run.getValue().get();
                } catch (ExecutionException failure) {
                    failures.add("seed %d: %s".formatted(run.getKey(), failure.getCause()));
                }
            }
        } finally {
            threads.shutdownNow();
        }
        return failures;
    }

    /** @param devices null for a mix without any */
    private void play(long seed, SchedulingProblem problem, RandomDevices devices) {
        var random = new Random(seed);
        LaunchedPlan launched = LaunchedPlan.of(
                problem,
                Scheduler.solve(problem),
                node -> node.choices().get(random.nextInt(node.choices().size())));
        BindingOrder course = BindingOrder.find(launched).orElseThrow();
        KubeSchedulerModel model = launched.scheduler();
        boolean volumes = !problem.storage().claims().isEmpty();
        var stage = new RealSchedulerHarness(api, seed, devices);
        stage.prepare(problem);

        stage.add(launched.controller(), volumes);
        course.before().forEach(pod -> bind(pod, launched, stage, model));
        boolean exact = devices == null || devices.exact;
        if (exact && !launched.controller().isEmpty()) {
            BindingOrder.waitingAfter(problem, course.before()).stream()
                    .map(Pod::spec)
                    .distinct()
                    .forEach(spec -> expectRefusal(spec, null, stage));
        }
        stage.add(launched.added(), volumes);
        launched.added().forEach(model::add);
        course.after().forEach(pod -> bind(pod, launched, stage, model));
        probe(problem, model, stage, random);
        if (devices != null && exact) probeDevices(problem, model, stage);
        stage.clear();
    }

    private void bind(Pod pod, LaunchedPlan launched, RealSchedulerHarness stage, KubeSchedulerModel model) {
        String host = launched.podReservations().get(pod);
        assertThat(stage.binds(pod.spec(), host))
                .as("%s on %s", pod.name(), host)
                .isEmpty();
        model.bind(pod, host);
        accepted.incrementAndGet();
        if (!pod.spec().resourceClaims().isEmpty()) acceptedWithClaims.incrementAndGet();
    }

    /** One more replica, on a host where the model says that only other pods stand in its way. */
    private void probe(SchedulingProblem problem, KubeSchedulerModel model, RealSchedulerHarness stage, Random random) {
        var subtle = EnumSet.complementOf(EnumSet.of(
                FilterFailure.Rule.CLOSED,
                FilterFailure.Rule.TAINT,
                FilterFailure.Rule.NODE_AFFINITY,
                FilterFailure.Rule.RESOURCES));
        var pairs = new ArrayList<Map.Entry<PodSchedulingSpec, String>>();
        for (Pod pod : problem.pods()) {
            for (StateNode host : model.hosts()) {
                model.refusal(pod.withName("probe"), host.name())
                        .filter(refusal -> subtle.contains(refusal.rule()))
                        .ifPresent(refusal -> pairs.add(Map.entry(pod.spec(), host.name())));
            }
        }
        if (pairs.isEmpty()) return;
        var pair = pairs.get(random.nextInt(pairs.size()));
        expectRefusal(pair.getKey(), pair.getValue(), stage);
    }

    /** One more replica of each kind, on every host that has devices and where the model says that it lacks nothing else. */
    private void probeDevices(SchedulingProblem problem, KubeSchedulerModel model, RealSchedulerHarness stage) {
        for (PodSchedulingSpec spec :
                problem.pods().stream().map(Pod::spec).distinct().toList()) {
            Pod probe = Pod.builder("probe", spec).build();
            Pod plain = probe.withSpec(spec.withRequests(DeviceCounts.withoutDevices(spec.requests())));
            for (StateNode host : model.hosts()) {
                if (host.allocatable().amounts().keySet().stream().noneMatch(DeviceCounts::isDevice)
                        || model.refusal(probe, host.name()).isEmpty()
                        || model.refusal(plain, host.name()).isPresent()) continue;
                expectRefusal(spec, host.name(), stage);
                refusedForDevices.incrementAndGet();
            }
        }
    }

    private void expectRefusal(PodSchedulingSpec spec, String host, RealSchedulerHarness stage) {
        assertThat(stage.tryOnce(spec, host)).as("where %s was bound", spec).isEmpty();
        refused.incrementAndGet();
    }
}
