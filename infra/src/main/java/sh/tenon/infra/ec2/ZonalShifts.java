package sh.tenon.infra.ec2;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.SignedCall;
import tools.jackson.databind.JsonNode;

/** Asks Application Recovery Controller which zones a cluster's traffic is being shifted away from. */
final class ZonalShifts {

    /** An autoshift lasts until AWS ends it. */
    private static final Instant NO_END = Instant.parse("9999-01-01T00:00:00Z");

    private ZonalShifts() {}

    /** When each shift ends, by zone id. Practice runs are among them. */
    static Map<String, Instant> of(AwsClients aws, String clusterArn) {
        JsonNode resource = new SignedCall(aws, "arc-zonal-shift", aws.region(), /* patient= */ false)
                .get("GetManagedResource", "/managedresources/" + URLEncoder.encode(clusterArn, UTF_8));
        var ends = new TreeMap<String, Instant>();
        for (String list : List.of("zonalShifts", "autoshifts")) {
            for (JsonNode shift : resource.path(list)) {
                if (shift.path("appliedStatus").asString("").equals("APPLIED"))
                    ends.put(
                            shift.path("awayFrom").asString(""),
                            shift.has("expiryTime")
                                    ? Instant.ofEpochSecond(
                                            (long) shift.path("expiryTime").asDouble())
                                    : NO_END);
            }
        }
        return ends;
    }
}
