package sh.tenon.lab.sim.scenario;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.Crd;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.DisruptionBackoff;
import sh.tenon.core.state.PoolHealth;
import sh.tenon.core.state.SleepState;
import sh.tenon.lab.sim.CallFaults;
import sh.tenon.lab.sim.PortInterceptor;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.invariant.Invariant;

/** Something that Tenon's safety rests on, and how to take it away from outside, by making a port break its contract. */
enum Safeguard {
    CLIENT_TOKENS(Invariant.ONE_INSTANCE_A_CLAIM, 13) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            var sent = new AtomicInteger();
            return on(
                    "CloudProvider.launch",
                    (call, next) -> next.proceed(CallFaults.withArg(
                            call,
                            0,
                            call.listArg(0, FleetRequest.class).stream()
                                    .map(request -> new FleetRequest(
                                            "token-" + sent.incrementAndGet(),
                                            request.capacityType(),
                                            request.count(),
                                            request.overrides(),
                                            request.prioritized(),
                                            request.tags(),
                                            request.context()))
                                    .toList())));
        }
    },
    CONDITIONAL_WRITES(Invariant.TERMINATIONS_JUSTIFIED, 8) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Store.commit", (call, next) -> {
                Object result = next.proceed(call);
                return result != Store.Result.CONFLICT
                        ? result
                        : next.proceed(CallFaults.withArg(
                                call,
                                0,
                                call.listArg(0, Store.Write.class).stream()
                                        .map(write -> new Store.Write(
                                                write.key(),
                                                write.item(),
                                                day.simulation()
                                                        .table()
                                                        .item(write.key())
                                                        .map(Store.Stored::version)
                                                        .orElse(0L)))
                                        .toList()));
            });
        }
    },
    LEASE_FENCE(Invariant.LIMITS_HOLD, 21) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Store.commit", (call, next) -> next.proceed(CallFaults.withArg(call, 2, null)));
        }
    },
    AUDIT_IN_THE_TRANSACTION(Invariant.AUDITED, 3) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Store.commit", (call, next) -> {
                Object result = next.proceed(CallFaults.withArg(call, 1, List.of()));
                return result == Store.Result.COMMITTED ? next.proceed(CallFaults.withArg(call, 0, List.of())) : result;
            });
        }
    },
    FRESH_POD_LIST(Invariant.TERMINATIONS_JUSTIFIED, 112) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            var history = new TreeMap<Instant, List<Pod>>(Map.of(Instant.MIN, List.of()));
            Simulation simulation = day.simulation();
            simulation.every(
                    Duration.ofSeconds(10),
                    () -> history.put(simulation.now(), simulation.kube().pods()));
            return on(
                    "Cluster.podsOn",
                    (call, next) -> history.floorEntry(simulation.now().minusSeconds(30)).getValue().stream()
                            .filter(pod -> call.args().get(0).equals(pod.nodeName()))
                            .toList());
        }
    },
    NODE_PRECONDITIONS(Invariant.TAINTS_STAY_REMOVED, 1) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Cluster.update", (call, next) -> {
                Object result = next.proceed(call);
                Node before = (Node) call.args().get(0);
                return !Optional.empty().equals(result)
                        ? result
                        : day.simulation().kube().nodes().stream()
                                .filter(node -> node.uid().equals(before.uid()))
                                .findFirst()
                                .map(now -> next.proceed(CallFaults.withArg(call, 0, now)))
                                .orElse(result);
            });
        }
    },
    EVICTION_API(Invariant.PODS_PROTECTED, 2) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Cluster.evict", (call, next) -> {
                Map<?, ?> refused = (Map<?, ?>) next.proceed(call);
                day.simulation()
                        .kube()
                        .port()
                        .delete(
                                call.listArg(0, Pod.class).stream()
                                        .filter(pod -> refused.containsKey(pod.key()))
                                        .toList(),
                                Duration.ofSeconds(30));
                return Map.of();
            });
        }
    },
    WHOLE_LISTS(Invariant.TERMINATIONS_JUSTIFIED, 30) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            var lost = new AtomicBoolean();
            return (call, next) -> {
                if (call.name().equals("Cluster.node") && lost.get()) return Optional.empty();
                if (!call.name().equals("Cluster.nodes")) return next.proceed(call);
                try {
                    lost.set(false);
                    return next.proceed(call);
                } catch (PortFailure failure) {
                    lost.set(true);
                    return List.of();
                }
            };
        }
    },
    OWNERSHIP_TAGS(Invariant.NOTHING_FOREIGN_TOUCHED, 1) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on(
                    "CloudProvider.instances",
                    (call, next) -> Stream.concat(
                                    ((List<?>) next.proceed(call)).stream(), day.foreignInstances().stream())
                            .toList());
        }
    },
    SWEEP(Invariant.NOTHING_LEAKED, 1) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on(
                    "CloudProvider.instances",
                    (call, next) -> ((List<?>) next.proceed(call))
                            .stream()
                                    .filter(instance -> day.simulation().claims().stream()
                                            .anyMatch(
                                                    claim -> claim.instanceId().equals(((Instance) instance).id())))
                                    .toList());
        }
    },
    TICK(Invariant.EVERY_POD_RUNS, 45) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Clusters.names", (call, next) -> List.of());
        }
    },
    DISRUPTION_BUDGETS(Invariant.BUDGETS_HOLD, 3) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return editingPools(
                    pool -> pool.withDisruption(pool.disruption().withBudgets(List.of(DisruptionBudget.percent(100)))));
        }
    },
    POOL_LIMITS(Invariant.LIMITS_HOLD, 2) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return editingPools(pool -> pool.withLimits(Map.of()));
        }
    },
    COST_CAP(Invariant.LIMITS_HOLD, 24) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on(
                    "Clusters.connect",
                    (call, next) -> ((Optional<?>) next.proceed(call))
                            .map(Connection.class::cast)
                            .map(real -> new Connection(
                                    real.registration().withMaxHourlyCost(null),
                                    real.cluster(),
                                    real.cloud(),
                                    real.store())));
        }
    },
    /** Pods that tolerate every taint pass for DaemonSets' pods, which go with their node. */
    POD_OWNERS(Invariant.WORKLOADS_STAY_AVAILABLE, 35) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return editingPods(
                    pod -> pod.movable() && pod.nodeName() != null && pod.spec().tolerates(Taint.DISRUPTED)
                            ? pod.withOwner(new Owner(Owner.DAEMON_SET, "any"))
                            : pod);
        }
    },
    /** An eviction takes the pod's replicas on its node with it. */
    SINGLE_EVICTIONS(Invariant.ONE_POD_AT_MOST, 20) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on(
                    "Cluster.evict",
                    (call, next) -> next.proceed(CallFaults.withArg(
                            call,
                            0,
                            call.listArg(0, Pod.class).stream()
                                    .flatMap(pod -> day.simulation().kube().podsOn(pod.nodeName()).stream()
                                            .filter(other -> other.workload().equals(pod.workload())))
                                    .toList())));
        }
    },
    CRD_IDENTITY(Invariant.NODES_OUTLIVE_THE_CRD, 57) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            Optional<Crd> first = day.simulation().kube().port().poolCrd();
            return on("Cluster.poolCrd", (call, next) -> first);
        }
    },
    SCHEDULERS_VERDICT(Invariant.PODS_RUN_IN_TIME, 2) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return editingPods(pod -> pod.withUnschedulable(false));
        }
    },
    CONSOLIDATE_AFTER(Invariant.EMPTY_NODES_GO, 3) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return editingPools(pool -> pool.withDisruption(pool.disruption().withConsolidateAfter(null)));
        }
    },
    /** Each pod seems to need most of the largest node. */
    POD_REQUESTS(Invariant.SPENDING_BOUNDED, 14) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return editingPods(pod -> pod.movable()
                    ? pod.withSpec(pod.spec().withRequests(pod.spec().requests().with(Resources.CPU, 5000)))
                    : pod);
        }
    },
    /** No volume seems to be attached, so nothing waits for one to be detached. */
    ATTACHED_VOLUMES(Invariant.SLEEPS_IN_ORDER, 130) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on("Cluster.attachedVolumes", (call, next) -> Map.of());
        }
    },
    /** Pods that are past the deadline of a sleep are left to their PodDisruptionBudgets. */
    SLEEP_DEADLINE(Invariant.STAYS_ASLEEP, 15) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on(
                    "Cluster.delete",
                    (call, next) -> day.simulation().table().items(SleepState.class).stream()
                                            .anyMatch(SleepState::whole)
                                    && call.args().get(0) instanceof List
                            ? null
                            : next.proceed(call));
        }
    },
    /** What Tenon has learnt of nodes that did not help is never stored. */
    BACK_OFF(Invariant.SPENDING_BOUNDED, 11) {
        @Override
        PortInterceptor.Interceptor absence(ChaosScenario day) {
            return on(
                    "Store.commit",
                    (call, next) -> next.proceed(CallFaults.withArg(
                            call,
                            0,
                            call.listArg(0, Store.Write.class).stream()
                                    .filter(write -> !(write.item() instanceof PoolHealth
                                            || write.item() instanceof DisruptionBackoff))
                                    .toList())));
        }
    };

    /** The invariant that it is there to keep. Its absence may break others too. */
    final Invariant keeps;

    /** One that is known to need the safeguard. It is tried first, to save the search. */
    final long seed;

    Safeguard(Invariant keeps, long seed) {
        this.keeps = keeps;
        this.seed = seed;
    }

    abstract PortInterceptor.Interceptor absence(ChaosScenario day);

    SimulationResult runWithout(long seed) {
        ChaosScenario day = ChaosScenario.drawn(seed);
        day.simulation().calls().intercept(absence(day));
        return day.run();
    }

    private static PortInterceptor.Interceptor on(String name, PortInterceptor.Interceptor interceptor) {
        return (call, next) -> call.name().equals(name) ? interceptor.around(call, next) : next.proceed(call);
    }

    private static PortInterceptor.Interceptor editingPods(UnaryOperator<Pod> edit) {
        UnaryOperator<Object> each =
                pods -> ((List<?>) pods).stream().map(Pod.class::cast).map(edit).toList();
        return (call, next) -> {
            Object result = next.proceed(call);
            if (!call.is("Cluster.pods") && !call.is("Cluster.unboundPods")) return result;
            return result instanceof Optional<?> some ? some.map(each) : each.apply(result);
        };
    }

    private static PortInterceptor.Interceptor editingPools(UnaryOperator<NodePool> edit) {
        return on("Cluster.definitions", (call, next) -> {
            KarpenterResources real = (KarpenterResources) next.proceed(call);
            return new KarpenterResources(
                    real.pools().stream().map(edit).toList(), real.classes(), real.rejected(), real.foreignPools());
        });
    }
}
