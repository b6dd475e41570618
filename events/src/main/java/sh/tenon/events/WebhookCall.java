package sh.tenon.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A request to the webhook's HTTP API, in payload format 2.0. Its body is not looked at until it is asked for. */
public final class WebhookCall {
    /** A review holds an object twice. Events, nodes, pools and classes are all far smaller than half of this. */
    public static final int MAX_BODY_BYTES = 1 << 20;

    private final JsonNode event;

    private WebhookCall(JsonNode event) {
        this.event = event;
    }

    /** Empty if a schedule made the call. */
    public static Optional<WebhookCall> parse(byte[] event) {
        JsonNode json = Json.parse(event);
        return AwsEvents.isScheduled(json) ? Optional.empty() : Optional.of(new WebhookCall(json));
    }

    /** The HTTP API's reply. */
    public static String reply(int status, String jsonBody) {
        ObjectNode reply = Json.object().put("statusCode", status).put("body", jsonBody);
        reply.putObject("headers").put("content-type", "application/json");
        return reply.toString();
    }

    public static String refusal(int status, String reason) {
        return reply(status, Json.object().put("message", reason).toString());
    }

    public String cluster() {
        return Json.optional(event, "/pathParameters/cluster");
    }

    public String secret() {
        return Json.optional(event, "/pathParameters/secret");
    }

    /** @throws MalformedEvent if it is said to be base64 and is not */
    public byte[] body() {
        String body = Json.optional(event, "/body");
        try {
            return Json.flag(event, "/isBase64Encoded") ? Base64.getDecoder().decode(body) : body.getBytes(UTF_8);
        } catch (IllegalArgumentException e) {
            throw new MalformedEvent("not valid base64");
        }
    }
}
