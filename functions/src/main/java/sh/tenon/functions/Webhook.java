package sh.tenon.functions;

import java.time.Duration;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Supplier;
import sh.tenon.core.port.PortFailure;
import sh.tenon.events.AdmissionReview;
import sh.tenon.events.MalformedEvent;
import sh.tenon.events.WebhookCall;
import sh.tenon.infra.dynamo.WebhookSecrets;
import sh.tenon.infra.queue.Hints;

/** Answers admission reviews, always with yes, and turns those that are hints into requests for a pass. */
final class Webhook implements Endpoint {
    private final BiPredicate<String, String> secrets;
    private final Consumer<String> hints;
    private final Log log;

    Webhook(BiPredicate<String, String> secrets, Consumer<String> hints, Log log) {
        this.secrets = secrets;
        this.hints = hints;
        this.log = log;
    }

    static Webhook of(Wiring wiring) {
        return new Webhook(
                new WebhookSecrets(wiring.aws(), wiring.stack().table())::matches,
                new Hints(wiring.wakeups()::enqueue, wiring.clock())::hint,
                wiring.log());
    }

    @Override
    public String answer(byte[] event, Supplier<Duration> timeLeft) {
        try {
            return WebhookCall.parse(event).map(this::answer).orElse("{}");
        } catch (MalformedEvent e) {
            return WebhookCall.refusal(400, "The request is malformed: " + e.getMessage());
        } catch (PortFailure e) {
            log.failure("the webhook's secrets could not be read", e, line -> {});
            return WebhookCall.refusal(503, "Tenon cannot check the secret just now");
        }
    }

    /** Refusals are not logged: anyone can cause them, and logs are paid for. */
    private String answer(WebhookCall call) {
        if (!secrets.test(call.cluster(), call.secret()))
            return WebhookCall.refusal(403, "Unknown cluster or wrong secret");
        byte[] body = call.body();
        if (body.length > WebhookCall.MAX_BODY_BYTES) {
            return WebhookCall.refusal(413, "The body is over " + WebhookCall.MAX_BODY_BYTES + " bytes");
        }
        AdmissionReview review = AdmissionReview.parse(body);
        try {
            if (review.hint()) hints.accept(call.cluster());
        } catch (PortFailure e) {
            log.failure("a hint was lost; the tick will cover it", e, line -> line.put("cluster", call.cluster()));
        }
        return WebhookCall.reply(200, review.allowed());
    }
}
