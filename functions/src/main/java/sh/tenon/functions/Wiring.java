package sh.tenon.functions;

import java.security.SecureRandom;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.function.Supplier;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.queue.LifecycleEvents;
import sh.tenon.infra.queue.SqsWakeups;
import sh.tenon.infra.stack.StackClusters;
import sh.tenon.infra.stack.StackResources;

/** What every function is built from. Making it calls nothing. */
record Wiring(AwsClients aws, StackResources stack, InstantSource clock, Log log) {
    static Wiring fromEnvironment() {
        InstantSource clock = InstantSource.system();
        return new Wiring(
                AwsClients.inLambda(),
                StackResources.fromEnvironment(System.getenv()),
                clock,
                new Log(System.out, clock));
    }

    /** 32 hex digits each. The generator is new, so it is not one that a snapshot has cloned. */
    Supplier<String> randomIds() {
        var random = new SecureRandom();
        return () -> {
            byte[] bytes = new byte[16];
            random.nextBytes(bytes);
            return HexFormat.of().formatHex(bytes);
        };
    }

    SqsWakeups wakeups() {
        return new SqsWakeups(aws, stack, clock);
    }

    StackClusters clusters() {
        return StackClusters.forPasses(aws, stack, clock);
    }

    Signals signals() {
        return new Signals(stack.name(), log, new LifecycleEvents(aws, stack.name()));
    }
}
