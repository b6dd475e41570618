package sh.tenon.events;

import java.util.Collection;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * One record of the batch that Lambda takes from a queue.
 *
 * @param receives how often the message has been delivered, this time included
 */
public record Delivery(String messageId, String receiptHandle, int receives, String body) {
    /** The records of an SQS event; none if a schedule made the call. */
    public static List<Delivery> batch(byte[] event) {
        JsonNode json = Json.parse(event);
        if (AwsEvents.isScheduled(json)) return List.of();
        if (!json.path("Records").isArray()) throw new MalformedEvent("/Records is missing: this is not an SQS event");
        return json.path("Records")
                .valueStream()
                .map(record -> new Delivery(
                        Json.text(record, "/messageId"),
                        Json.optional(record, "/receiptHandle"),
                        Math.max(
                                1,
                                record.at("/attributes/ApproximateReceiveCount").asInt(1)),
                        Json.optional(record, "/body")))
                .toList();
    }

    /** The reply that leaves these on the queue, and deletes the rest of the batch. */
    public static String failures(Collection<Delivery> failed) {
        ObjectNode reply = Json.object();
        ArrayNode items = reply.putArray("batchItemFailures");
        failed.forEach(delivery -> items.addObject().put("itemIdentifier", delivery.messageId()));
        return reply.toString();
    }

    /** @throws MalformedEvent if the body is no message */
    public Message message() {
        return Messages.parse(body);
    }
}
