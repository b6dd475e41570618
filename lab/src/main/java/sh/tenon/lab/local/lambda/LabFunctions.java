package sh.tenon.lab.local.lambda;

import static java.util.Objects.requireNonNull;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLContext;
import sh.tenon.lab.local.aws.MotoControl;
import sh.tenon.lab.local.support.Background;
import tools.jackson.databind.JsonNode;

/** The packaged handlers, wired to their queues and their endpoint as the template says. */
public final class LabFunctions {
    private static final List<LabFunction> KEPT_WARM =
            List.of(LabFunction.RECONCILER, LabFunction.ROUTER, LabFunction.WEBHOOK);

    private final Map<LabFunction, HostedFunction> functions = new EnumMap<>(LabFunction.class);
    private final Map<LabFunction, EventSourceMapping> pollers = new EnumMap<>(LabFunction.class);
    private final AtomicBoolean duplicating = new AtomicBoolean();

    private final HttpApi gateway;

    /** Nothing is delivered until {@link #open()}. */
    public LabFunctions(
            MotoControl moto, JsonNode resources, FunctionCode code, URI gatewayUrl, SSLContext tls, Path logs) {

        for (LabFunction name : LabFunction.values()) {
            Path log = logs.resolve(name.name().toLowerCase(Locale.ROOT) + ".log");
            var function =
                    new HostedFunction(resources.path(name.logicalId()), code, moto.environment(name.logicalId()), log);
            functions.put(name, function);
            for (JsonNode mapping : function.events("SQS")) {
                JsonNode queue = resources
                        .valueStream()
                        .filter(each -> each.at("/Attributes/Arn").equals(mapping.path("Queue")))
                        .findFirst()
                        .orElseThrow();
                var visibility = Duration.ofSeconds(
                        queue.at("/Properties/VisibilityTimeout").asInt());
                pollers.put(name, new EventSourceMapping(moto, function, mapping, visibility, duplicating::get));
            }
        }
        gateway = new HttpApi(
                gatewayUrl,
                tls,
                List.of(
                        new HttpApi.Route(hosted(LabFunction.WEBHOOK), resources.path("WebhookApi")),
                        new HttpApi.Route(hosted(LabFunction.PROMETHEUS), resources.path("PrometheusApi"))),
                duplicating::get);
    }

    public String invoke(LabFunction function, String event) {
        return hosted(function).invoke(event);
    }

    /** Delivers every batch and every webhook call twice. */
    public void duplicateMessages(boolean on) {
        duplicating.set(on);
    }

    public HostedFunction hosted(LabFunction function) {
        return requireNonNull(functions.get(function));
    }

    public CompletableFuture<Void> warm() {
        return CompletableFuture.allOf(
                KEPT_WARM.stream().map(name -> hosted(name).warm(1)).toArray(CompletableFuture[]::new));
    }

    public void open() {
        Background.join(warm());
        duplicating.set(false);
        functions.values().forEach(HostedFunction::reset);
        pollers.values().forEach(EventSourceMapping::applyTimeout);
        pollers.values().forEach(poller -> poller.hold(false));
        gateway.reachable(true);
    }

    public void close() {
        gateway.close();
        pollers.values().forEach(EventSourceMapping::close);
        functions.values().forEach(HostedFunction::close);
    }

    /** The event source mappings, by the function that each feeds. */
    public Map<LabFunction, EventSourceMapping> mappings() {
        return Collections.unmodifiableMap(pollers);
    }

    public HttpApi httpApi() {
        return gateway;
    }
}
