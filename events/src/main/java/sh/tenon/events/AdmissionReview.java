package sh.tenon.events;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What the API server is about to store. The webhook's match conditions already pick out hints; they are picked out
 * again here because the configuration in a cluster may be older than this code, or edited.
 *
 * @param hint whether it calls for a pass
 */
public record AdmissionReview(String uid, boolean hint) {
    /** A review holds an object twice. Events, nodes, pools and classes are all far smaller than half of this. */
    public static final int MAX_BYTES = 1 << 20;

    private static final String API_VERSION = "admission.k8s.io/v1";
    private static final Pattern UID = Pattern.compile("\\p{Graph}{1,128}");
    /** The reasons of the events about a pod that fits nowhere. The second is YuniKorn's. */
    private static final List<String> NO_NODE = List.of("FailedScheduling", "PodUnschedulable");

    private static final List<String> NODE_FIELDS =
            List.of("/spec/taints", "/spec/unschedulable", "/status/allocatable", "/metadata/deletionTimestamp");
    private static final List<String> DEFINITION_FIELDS =
            List.of("/spec", "/metadata/annotations", "/metadata/deletionTimestamp");

    public static AdmissionReview parse(byte[] body) {
        JsonNode review = Json.parse(body);
        if (!Json.optional(review, "/apiVersion").equals(API_VERSION)
                || !Json.optional(review, "/kind").equals("AdmissionReview")) {
            throw new MalformedEvent("not an AdmissionReview of " + API_VERSION);
        }
        return new AdmissionReview(Json.text(review, "/request/uid", UID), isHint(review.path("request")));
    }

    /** The answer, which is always yes. */
    public String allowed() {
        ObjectNode review = Json.object().put("apiVersion", API_VERSION).put("kind", "AdmissionReview");
        review.putObject("response").put("uid", uid).put("allowed", true);
        return review.toString();
    }

    private static boolean isHint(JsonNode request) {
        if (Json.flag(request, "/dryRun")
                || Json.optional(request, "/userInfo/username").startsWith("tenon:")) return false;
        String operation = Json.optional(request, "/operation");
        boolean update = operation.equals("UPDATE");
        JsonNode before = request.path("oldObject");
        JsonNode after = request.path("object");
        return switch (Json.optional(request, "/kind/kind")) {
            case "Event" ->
                ((operation.equals("CREATE") && NO_NODE.contains(Json.optional(after, "/reason"))) || scaledIn(after))
                        && !reportedByTenon(after);
            case "Node" ->
                (isTenons(before) || isTenons(after))
                        && (!update
                                || differ(before, after, NODE_FIELDS)
                                || !ready(before).equals(ready(after)));
            case "NodeClaim" -> operation.equals("DELETE") && isTenons(before);
            case "NodePool", "EC2NodeClass", "NodeOverlay", "CapacityBuffer", "ProvisioningRequest" ->
                !update || differ(before, after, DEFINITION_FIELDS);
            default -> false;
        };
    }

    private static boolean scaledIn(JsonNode event) {
        return switch (Json.optional(event, "/reason")) {
            case "ScalingReplicaSet" -> Json.optional(event, "/note").contains("Scaled down");
            case "SuccessfulDelete" -> Json.optional(event, "/regarding/kind").equals("StatefulSet");
            default -> false;
        };
    }

    /** The reporter has one name in events.k8s.io/v1 and two others in core/v1. */
    private static boolean reportedByTenon(JsonNode event) {
        return Stream.of("/reportingController", "/reportingComponent", "/source/component")
                .anyMatch(path -> Json.optional(event, path).startsWith("tenon"));
    }

    private static boolean isTenons(JsonNode node) {
        JsonNode labels = node.at("/metadata/labels");
        return labels.has("tenon.sh/nodeclass") || labels.has("tenon.sh/claim");
    }

    private static boolean differ(JsonNode before, JsonNode after, List<String> paths) {
        return paths.stream().anyMatch(path -> !before.at(path).equals(after.at(path)));
    }

    private static String ready(JsonNode node) {
        return node.at("/status/conditions")
                .valueStream()
                .filter(condition -> Json.optional(condition, "/type").equals("Ready"))
                .map(condition -> Json.optional(condition, "/status"))
                .findFirst()
                .orElse("");
    }
}
