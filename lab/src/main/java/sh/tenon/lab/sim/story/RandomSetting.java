package sh.tenon.lab.sim.story;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.cluster.PodBudget;
import sh.tenon.core.cluster.Spread;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.Headroom;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.resource.Resources;
import sh.tenon.lab.sim.Defaults;
import sh.tenon.lab.sim.Workload;

/** A small cluster drawn from a seed, with something of everything that the invariants speak of. */
final class RandomSetting {
    /** No node is large enough for it. */
    static final String GIANT = "default/giant";
    /** Its pool's limit has room for its usual replicas, and no more than that is sure to fit. */
    private static final String BATCH = "batch";

    private static final Taint STARTUP = new Taint("example.com/agent-not-ready", "", Taint.Effect.NO_SCHEDULE);
    private static final Taint BATCH_ONLY = new Taint(BATCH, "", Taint.Effect.NO_SCHEDULE);
    private static final Catalog CATALOG = new Catalog(
            Defaults.catalog().region(),
            Defaults.catalog().types().stream()
                    .filter(type -> type.vcpus() <= 8 && type.family().endsWith("6a"))
                    .toList(),
            true,
            List.of());

    private RandomSetting() {}

    static Setting draw(Random random) {
        Workload web = Workload.deployment("web", 3 + random.nextInt(6), 400 + random.nextInt(900), 1024);
        Workload api = Workload.deployment("api", 2 + random.nextInt(3), 700, 2048);
        int batchPods = 1 + random.nextInt(2);
        var workloads = new ArrayList<>(List.of(
                web,
                random.nextBoolean()
                        ? api
                        : api.shaped(
                                shape -> shape.withSpreads(List.of(Spread.of(Keys.ZONE, 1, true, api.selector())))),
                Workload.deployment(BATCH, batchPods, 1500, 1024)
                        .selecting(Keys.NODE_POOL, BATCH)
                        .shaped(shape -> shape.withTolerations(List.of(new Toleration(BATCH, null, null)))),
                Workload.daemonSet("cni", 50, 64).toleratingEverything()));
        Stream.of(
                        Workload.statefulSet("db", 2, 500, 2048)
                                .withVolume(true)
                                .withShutdown(Duration.ofSeconds(20)),
                        Workload.deployment("trainer", 1, 900, 1024).annotated(Keys.DO_NOT_DISRUPT, "true"),
                        Workload.deployment("cache", 1, 300, 1024).annotated(Keys.SAFE_TO_EVICT, "false"),
                        Workload.deployment("giant", 1, 900_000, 1024),
                        Workload.daemonSet("logs", 100, 128))
                .filter(workload -> random.nextBoolean())
                .forEachOrdered(workloads::add);
        NodePool batch = pool(BATCH, random);
        var pools = new ArrayList<>(List.of(
                pool("default", random)
                        .withHeadroom(
                                random.nextInt(6) == 0
                                        ? List.of(new Headroom(2, Resources.of(1000, Resources.GIB, 1), null))
                                        : List.of()),
                batch.withTemplate(batch.template().withTaints(List.of(BATCH_ONLY)))
                        .withLimits(
                                random.nextBoolean()
                                        ? Map.of(Resources.CPU, 4000L * batchPods)
                                        : Map.of(Resources.NODES, (long) batchPods))));
        if (random.nextInt(6) == 0) pools.add(pool("static", random).withReplicas(2));
        return SettingBuilder.builder()
                .catalog(CATALOG)
                .classes(List.of(Defaults.nodeClass("default")))
                .pools(pools)
                .workloads(workloads)
                .budgets(List.of(new PodBudget("default", "web", web.selector(), 1, 0, 0, false)))
                .build();
    }

    private static NodePool pool(String name, Random random) {
        NodePool pool = random.nextInt(3) == 0
                ? Defaults.pool(name, CapacityType.ON_DEMAND)
                : Defaults.pool(name, CapacityType.SPOT, CapacityType.ON_DEMAND);
        DisruptionBudget budget = random.nextBoolean()
                ? new DisruptionBudget(1 + random.nextInt(2), false, Set.of(), null)
                : DisruptionBudget.percent(10 + random.nextInt(50));
        return pool.withDisruption(DisruptionPolicy.DEFAULT
                        .withBudgets(List.of(budget))
                        .withConsolidateAfter(Duration.ofSeconds(30L * random.nextInt(3))))
                .withTemplate(pool.template()
                        .withStartupTaints(random.nextBoolean() ? List.of(STARTUP) : List.of())
                        .withExpireAfter(random.nextInt(5) == 0 ? Duration.ofMinutes(45) : null)
                        .withTerminationGracePeriod(random.nextInt(5) == 0 ? Duration.ofMinutes(5) : null));
    }
}
