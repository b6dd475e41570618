package sh.tenon.functions;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import sh.tenon.core.port.PortFailure;
import sh.tenon.events.Delivery;
import sh.tenon.events.MalformedEvent;
import sh.tenon.events.Message;

/** The messages of one batch that stay on their queue. */
final class Failures {
    private static final Duration FIRST_RETRY = Duration.ofSeconds(5);

    private final BiConsumer<Duration, Delivery> redelivery;
    private final Log log;
    private final List<Delivery> failed = new CopyOnWriteArrayList<>();

    Failures(BiConsumer<Duration, Delivery> redelivery, Log log) {
        this.redelivery = redelivery;
        this.log = log;
    }

    /**
     * Runs the work for one message, and notes its failure. A malformed message comes back at once, so that it soon
     * reaches the dead-letter queue: on the work queue it holds up its cluster until then.
     */
    void attempt(Delivery delivery, Consumer<Message> work) {
        try {
            work.accept(delivery.message());
        } catch (RuntimeException e) {
            failed.add(delivery);
            log.failure(
                    "a message failed",
                    e,
                    line -> line.put("messageId", delivery.messageId()).put("receives", delivery.receives()));
            Duration delay = e instanceof MalformedEvent
                    ? Duration.ZERO
                    : FIRST_RETRY.multipliedBy(1L << Math.min(delivery.receives() - 1, 4));
            try {
                redelivery.accept(delay, delivery);
            } catch (PortFailure slower) {
                log.failure(
                        "it will come back after the queue's own timeout",
                        slower,
                        line -> line.put("messageId", delivery.messageId()));
            }
        }
    }

    String reply() {
        return Delivery.failures(failed);
    }
}
