package sh.tenon.events;

import java.time.Instant;
import java.util.List;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** The events of EC2, AWS Health and schedules, in EventBridge's envelope. */
final class AwsEvents {
    private static final Set<String> STOPPED_STATES = Set.of("stopping", "stopped", "shutting-down", "terminated");
    private static final Message NOTHING = new Message.Notices(List.of());

    private AwsEvents() {}

    static boolean isScheduled(JsonNode event) {
        return Json.optional(event, "/source").equals("aws.events")
                && Json.optional(event, "/detail-type").equals("Scheduled Event");
    }

    static Message parse(JsonNode event) {
        if (isScheduled(event)) return new Message.Tick();
        return switch (Json.text(event, "/source") + ": " + Json.text(event, "/detail-type")) {
            case "aws.ec2: EC2 Spot Instance Interruption Warning" -> ec2(event, InstanceNotice.Kind.SPOT_INTERRUPTION);
            case "aws.ec2: EC2 Instance Rebalance Recommendation" -> ec2(event, InstanceNotice.Kind.REBALANCE);
            case "aws.ec2: EC2 Capacity Reservation Instance Interruption Warning" ->
                ec2(event, InstanceNotice.Kind.RESERVATION_INTERRUPTION);
            case "aws.ec2: EC2 Instance State-change Notification" ->
                STOPPED_STATES.contains(Json.text(event, "/detail/state"))
                        ? ec2(event, InstanceNotice.Kind.STOPPED)
                        : NOTHING;
            case "aws.health: AWS Health Event" -> health(event);
            default -> throw new MalformedEvent("/source and /detail-type name no event that Tenon handles");
        };
    }

    private static Message ec2(JsonNode event, InstanceNotice.Kind kind) {
        String instance = Json.text(event, "/detail/instance-id", InstanceNotice.INSTANCE_ID);
        return new Message.Notices(List.of(new InstanceNotice(kind, instance, Json.time(event, "/time"), 0)));
    }

    /** An entity is an ARN or a bare id, and need not be an instance: hosts and reservations get such events too. */
    private static Message health(JsonNode event) {
        JsonNode detail = event.path("detail");
        if (!Json.text(event, "/detail/service").equals("EC2")
                || !Json.text(event, "/detail/eventTypeCategory").equals("scheduledChange")
                || Json.optional(detail, "/statusCode").equals("closed")
                || Json.optional(detail, "/backupEvent").equals("true")) {
            return NOTHING;
        }
        Instant at = Json.time(event, "/time");
        return new Message.Notices(detail.path("affectedEntities")
                .valueStream()
                .filter(entity -> !Json.optional(entity, "/status").equals("RESOLVED"))
                .map(entity -> Json.optional(entity, "/entityValue"))
                .map(value -> value.substring(value.lastIndexOf('/') + 1))
                .filter(InstanceNotice.INSTANCE_ID.asMatchPredicate())
                .distinct()
                .map(id -> new InstanceNotice(InstanceNotice.Kind.MAINTENANCE, id, at, 0))
                .toList());
    }
}
