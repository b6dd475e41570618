package sh.tenon.functions.consumer;

import java.security.SecureRandom;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.metrics.SampleStore;
import sh.tenon.functions.telemetry.JsonLog;
import sh.tenon.functions.telemetry.Telemetry;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.dynamo.DynamoSamples;
import sh.tenon.infra.queue.LifecycleEvents;
import sh.tenon.infra.queue.SqsRequeuer;
import sh.tenon.infra.stack.StackClusters;
import sh.tenon.infra.stack.StackResources;

/** The clients, clock and log from which every Lambda function is built. Making it calls nothing. */
public record Dependencies(
        AwsClients aws,
        StackResources stack,
        Telemetry.Metrics metrics,
        boolean prometheus,
        InstantSource clock,
        JsonLog log) {
    public static Dependencies fromEnvironment() {
        InstantSource clock = InstantSource.system();
        return new Dependencies(
                AwsClients.inLambda(),
                StackResources.fromEnvironment(System.getenv()),
                Telemetry.Metrics.valueOf(
                        System.getenv().getOrDefault("TENON_METRICS", "alarms").toUpperCase(Locale.ROOT)),
                Boolean.parseBoolean(System.getenv("TENON_PROMETHEUS")),
                clock,
                new JsonLog(System.out, clock));
    }

    /** 32 hex digits each. The generator is new, so it is not one that a snapshot has cloned. */
    public Supplier<String> randomIds() {
        var random = new SecureRandom();
        return () -> {
            byte[] bytes = new byte[16];
            random.nextBytes(bytes);
            return HexFormat.of().formatHex(bytes);
        };
    }

    public SqsRequeuer requeuer() {
        return new SqsRequeuer(aws, stack, clock);
    }

    public StackClusters clusters() {
        return StackClusters.forPasses(aws, stack, clock);
    }

    /** Null unless the stack has the Prometheus endpoint. */
    public @Nullable SampleStore samples() {
        return prometheus ? new DynamoSamples(aws, stack.table(), clock) : null;
    }

    public Telemetry telemetry() {
        return new Telemetry(stack.name(), metrics, log, new LifecycleEvents(aws, stack.name()));
    }
}
