package sh.tenon.lab.local;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLContext;
import tools.jackson.databind.JsonNode;

/** The packaged handlers, wired to their queues and their endpoint as the template says. */
public final class LabFunctions {
    private static final List<LabFunction> KEPT_WARM =
            List.of(LabFunction.RECONCILER, LabFunction.ROUTER, LabFunction.WEBHOOK);

    private final Map<LabFunction, HostedFunction> functions = new EnumMap<>(LabFunction.class);
    private final Map<LabFunction, QueuePoller> pollers = new EnumMap<>(LabFunction.class);
    private final AtomicBoolean duplicating = new AtomicBoolean();
    private final Layer layer;
    private final URI gatewayUrl;
    private final SSLContext tls;
    private final Gateway gateway;

    /** Nothing is delivered until {@link #open()}. */
    LabFunctions(Layer layer, JsonNode resources, FunctionCode code, URI gatewayUrl, SSLContext tls, Path logs) {
        this.layer = layer;
        this.gatewayUrl = gatewayUrl;
        this.tls = tls;
        for (LabFunction name : LabFunction.values()) {
            Path log = logs.resolve(name.name().toLowerCase(Locale.ROOT) + ".log");
            var function = new HostedFunction(
                    resources.path(name.logicalId()), code, layer.environment(name.logicalId()), log);
            functions.put(name, function);
            for (JsonNode mapping : function.events("SQS")) {
                JsonNode queue = resources
                        .valueStream()
                        .filter(each -> each.at("/Attributes/Arn").equals(mapping.path("Queue")))
                        .findFirst()
                        .orElseThrow();
                var visibility = Duration.ofSeconds(
                        queue.at("/Properties/VisibilityTimeout").asInt());
                pollers.put(name, new QueuePoller(layer, function, mapping, visibility, duplicating::get));
            }
        }
        gateway = new Gateway(
                gatewayUrl.getPort(),
                tls,
                hosted(LabFunction.WEBHOOK),
                resources.at("/WebhookApi/Properties/DefaultRouteSettings"),
                duplicating::get);
    }

    /** Since the last reset. */
    public int invocations(LabFunction function) {
        return hosted(function).invocations();
    }

    /** Since the last reset. */
    public String log(LabFunction function) {
        return hosted(function).log();
    }

    public String invoke(LabFunction function, String event) {
        return hosted(function).invoke(event);
    }

    /** Replaces the function's sandboxes with a new one, between two invocations, and so empties its caches. */
    public void coldStart(LabFunction function) {
        pause(function);
        hosted(function).kill();
        Background.join(hosted(function).warm(1));
        resume(function);
    }

    /**
     * Replaces the function's sandboxes with so many that have been primed and restored, as under SnapStart. The lab's
     * usual ones skip that, because priming costs seconds of CPU each time.
     */
    public void snapStart(LabFunction function, int sandboxes) {
        pause(function);
        Background.join(hosted(function).restore(sandboxes));
        resume(function);
    }

    /** Delivers every batch and every webhook call twice. */
    public void duplicateMessages(boolean on) {
        duplicating.set(on);
    }

    public void webhookReachable(boolean on) {
        gateway.reachable(on);
    }

    /** Stops deliveries from the function's queue, and returns once those under way are done. */
    public void pause(LabFunction function) {
        Optional.ofNullable(pollers.get(function)).ifPresent(poller -> poller.hold(true));
    }

    public void resume(LabFunction function) {
        Optional.ofNullable(pollers.get(function)).ifPresent(poller -> poller.hold(false));
    }

    /** Also shortens its queue's visibility timeout, so that a crash is made good sooner. */
    public void timeout(LabFunction function, Duration timeout) {
        hosted(function).timeout(timeout);
        Optional.ofNullable(pollers.get(function)).ifPresent(QueuePoller::applyTimeout);
    }

    /** Brings back the messages that have failed, without waiting out their visibility timeout. */
    public void redeliver() {
        pollers.values().forEach(QueuePoller::redeliver);
    }

    /** Kills the reconciler in its next {@code CreateFleet} call. Completes once it is dead. */
    public CompletableFuture<Void> killReconciler(Moment moment) {
        layer.call("set_trap", moment);
        return Background.run("trap", () -> {
            awaitTrap();
            hosted(LabFunction.RECONCILER).kill();
            var unused = hosted(LabFunction.RECONCILER).warm(1);
        });
    }

    /** EC2 acts on the reconciler's next {@code CreateFleet} call, and keeps back its reply. Completes once it has acted. */
    public CompletableFuture<Void> holdFleetReply() {
        layer.call("set_trap", "HELD");
        return Background.run("trap", this::awaitTrap);
    }

    public void releaseFleetReply() {
        layer.call("release_trap");
    }

    /** Posts JSON to a path such as {@code /hint/lab/SECRET}, and gives the status. */
    public int callWebhook(String path, byte[] body) {
        var request = HttpRequest.newBuilder(gatewayUrl.resolve(path))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofByteArray(body));
        try {
            return HttpClient.newBuilder()
                    .sslContext(tls)
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .build()
                    .send(request.build(), HttpResponse.BodyHandlers.discarding())
                    .statusCode();
        } catch (IOException e) {
            throw new LabFailure("cannot call the webhook", e);
        } catch (InterruptedException e) {
            throw Await.interrupted(e);
        }
    }

    HostedFunction hosted(LabFunction function) {
        return requireNonNull(functions.get(function));
    }

    void publish(FunctionCode code) {
        functions.values().forEach(function -> function.publish(code));
        Background.join(warm());
    }

    CompletableFuture<Void> warm() {
        return CompletableFuture.allOf(
                KEPT_WARM.stream().map(name -> hosted(name).warm(1)).toArray(CompletableFuture[]::new));
    }

    /** Whether a batch is being handled, or a message is due within this time. */
    public boolean busy(Duration within) {
        return pollers.values().stream().anyMatch(poller -> poller.busy(within));
    }

    void shut() {
        gateway.reachable(false);
        pollers.values().forEach(poller -> poller.hold(true));
    }

    void open() {
        Background.join(warm());
        duplicating.set(false);
        functions.values().forEach(HostedFunction::reset);
        pollers.values().forEach(QueuePoller::applyTimeout);
        pollers.values().forEach(poller -> poller.hold(false));
        gateway.reachable(true);
    }

    void close() {
        gateway.close();
        pollers.values().forEach(QueuePoller::close);
        functions.values().forEach(HostedFunction::close);
    }

    private void awaitTrap() {
        if (!layer.call("await_trap").asBoolean()) {
            throw new LabFailure("the reconciler never called CreateFleet");
        }
    }
}
