package sh.tenon.events;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** Reads and writes queue messages. Tenon's own have a {@code type}; unknown fields are ignored. */
public final class Messages {
    private static final Pattern CLUSTER = Pattern.compile("[0-9A-Za-z][A-Za-z0-9_-]{0,99}");
    private static final Pattern CLAIM = Pattern.compile("\\p{Graph}{1,300}");

    private Messages() {}

    /** @throws MalformedEvent if it is neither Tenon's message nor an event that the stack's rules match */
    public static Message parse(String body) {
        JsonNode json = Json.parse(body);
        if (json.has("detail-type")) return AwsEvents.parse(json);
        return switch (Json.text(json, "/type")) {
            case "pass" ->
                new Message.Pass(
                        Json.text(json, "/cluster", CLUSTER),
                        Json.time(json, "/notBefore"),
                        Json.flag(json, "/hinted"));
            case "drain" -> new Message.Drain(Json.text(json, "/cluster", CLUSTER), Json.text(json, "/claim", CLAIM));
            case "notice" ->
                new Message.Notices(List.of(new InstanceNotice(
                        kind(Json.text(json, "/kind")),
                        Json.text(json, "/instanceId", InstanceNotice.INSTANCE_ID),
                        Json.time(json, "/at"),
                        Json.count(json, "/attempt"))));
            default -> throw new MalformedEvent("/type is none of pass, drain and notice");
        };
    }

    public static String write(Message.Pass pass) {
        return Json.object()
                .put("type", "pass")
                .put("cluster", pass.cluster())
                .put("notBefore", pass.notBefore().toString())
                .put("hinted", pass.hinted())
                .toString();
    }

    public static String write(Message.Drain drain) {
        return Json.object()
                .put("type", "drain")
                .put("cluster", drain.cluster())
                .put("claim", drain.claim())
                .toString();
    }

    public static String write(InstanceNotice notice) {
        return Json.object()
                .put("type", "notice")
                .put("kind", notice.kind().name())
                .put("instanceId", notice.instanceId())
                .put("at", notice.at().toString())
                .put("attempt", notice.attempt())
                .toString();
    }

    private static InstanceNotice.Kind kind(String name) {
        return Arrays.stream(InstanceNotice.Kind.values())
                .filter(kind -> kind.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new MalformedEvent("/kind is not a kind of notice"));
    }
}
