package sh.tenon.systemtest.lab;

import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import sh.tenon.lab.local.aws.MotoControl;
import sh.tenon.lab.local.lambda.EventSourceMapping;
import sh.tenon.lab.local.lambda.FunctionCode;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.lambda.LabFunctions;
import sh.tenon.lab.local.support.Await;
import sh.tenon.lab.local.support.Background;
import sh.tenon.lab.local.support.LabFailure;

/** The lab's functions, with what tests do to them: pause them, start them cold, kill them in a call. */
public final class TestFunctions {
    private final LabFunctions functions;
    private final MotoControl moto;

    TestFunctions(LabFunctions functions, MotoControl moto) {
        this.functions = functions;
        this.moto = moto;
    }

    public String invoke(LabFunction function, String event) {
        return functions.invoke(function, event);
    }

    /** Delivers every batch and every webhook call twice. */
    public void duplicateMessages(boolean on) {
        functions.duplicateMessages(on);
    }

    /** Since the last reset. */
    public int invocations(LabFunction function) {
        return functions.hosted(function).invocations();
    }

    /** Since the last reset. */
    public String log(LabFunction function) {
        return functions.hosted(function).log();
    }

    /** Replaces the function's sandboxes with a new one, between two invocations, and so empties its caches. */
    public void coldStart(LabFunction function) {
        pause(function);
        functions.hosted(function).kill();
        Background.join(functions.hosted(function).warm(1));
        resume(function);
    }

    /**
     * Replaces the function's sandboxes with so many that have been primed and restored, as under SnapStart. The lab's
     * usual ones skip that, because priming costs seconds of CPU each time.
     */
    public void snapStart(LabFunction function, int sandboxes) {
        pause(function);
        Background.join(functions.hosted(function).restore(sandboxes));
        resume(function);
    }

    public void webhookReachable(boolean on) {
        functions.httpApi().reachable(on);
    }

    /** Stops deliveries from the function's queue, and returns once those under way are done. */
    public void pause(LabFunction function) {
        Optional.ofNullable(functions.mappings().get(function)).ifPresent(poller -> poller.hold(true));
    }

    public void resume(LabFunction function) {
        Optional.ofNullable(functions.mappings().get(function)).ifPresent(poller -> poller.hold(false));
    }

    /** Also shortens its queue's visibility timeout, so that a crash is made good sooner. */
    public void timeout(LabFunction function, Duration timeout) {
        functions.hosted(function).timeout(timeout);
        Optional.ofNullable(functions.mappings().get(function)).ifPresent(EventSourceMapping::applyTimeout);
    }

    /** Brings back the messages that have failed, without waiting out their visibility timeout. */
    public void redeliver() {
        functions.mappings().values().forEach(EventSourceMapping::redeliver);
    }

    /** Kills the reconciler in its next {@code CreateFleet} call. Completes once it is dead. */
    public CompletableFuture<Void> killReconciler(CrashPoint moment) {
        moto.call("set_trap", moment);
        return Background.run("trap", () -> {
            awaitTrap();
            functions.hosted(LabFunction.RECONCILER).kill();
            var unused = functions.hosted(LabFunction.RECONCILER).warm(1);
        });
    }

    /** EC2 acts on the reconciler's next {@code CreateFleet} call, and keeps back its reply. Completes once it has acted. */
    public CompletableFuture<Void> holdFleetReply() {
        moto.call("set_trap", "HELD");
        return Background.run("trap", this::awaitTrap);
    }

    public void releaseFleetReply() {
        moto.call("release_trap");
    }

    /** Posts JSON to a path such as {@code /hint/lab/SECRET}, and gives the status. */
    public int callWebhook(String path, byte[] body) {
        return send(HttpRequest.newBuilder(functions.httpApi().url().resolve(path))
                        .header("Content-Type", "application/json")
                        .POST(HttpRequest.BodyPublishers.ofByteArray(body)))
                .statusCode();
    }

    /** Gets a cluster's metrics with this bearer token. */
    public HttpResponse<String> scrape(String cluster, String token) {
        return send(HttpRequest.newBuilder(functions.httpApi().url().resolve("/metrics/" + cluster))
                .header("Authorization", "Bearer " + token));
    }

    private HttpResponse<String> send(HttpRequest.Builder request) {
        try {
            return HttpClient.newBuilder()
                    .sslContext(functions.httpApi().tls())
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .build()
                    .send(request.build(), HttpResponse.BodyHandlers.ofString());
        } catch (IOException e) {
            throw new LabFailure("cannot call the HTTP API", e);
        } catch (InterruptedException e) {
            throw Await.interrupted(e);
        }
    }

    /** Whether a batch is being handled, or a message is due within this time. */
    public boolean busy(Duration within) {
        return functions.mappings().values().stream().anyMatch(poller -> poller.busy(within));
    }

    public void shut() {
        functions.httpApi().reachable(false);
        functions.mappings().values().forEach(poller -> poller.hold(true));
    }

    private void awaitTrap() {
        if (!moto.call("await_trap").asBoolean()) {
            throw new LabFailure("the reconciler never called CreateFleet");
        }
    }

    public void publish(FunctionCode code) {
        for (LabFunction function : LabFunction.values())
            functions.hosted(function).publish(code);
        Background.join(functions.warm());
    }
}
