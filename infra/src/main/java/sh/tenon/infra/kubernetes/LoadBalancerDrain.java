package sh.tenon.infra.kubernetes;

import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** How long a Service's load balancer goes on using a node that is being deregistered. */
final class LoadBalancerDrain {
    private static final String ANNOTATION = "service.beta.kubernetes.io/aws-load-balancer-";
    private static final Pattern DELAY = Pattern.compile("deregistration_delay\\.timeout_seconds\\s*=\\s*(\\d{1,4})");

    /** Elastic Load Balancing's own, for target groups and for a Classic Load Balancer's connection draining. */
    private static final int DEFAULT_SECONDS = 300;

    /** For an Ingress in front of a NodePort: an Application Load Balancer starts no request there, and gives one up after this long. */
    private static final Duration REQUESTS_END = Duration.ofMinutes(1);

    private LoadBalancerDrain() {}

    /** Zero where traffic goes straight to pods, or only to the nodes that have them. */
    static Duration of(JsonNode service) {
        String type = service.at("/spec/type").asString("");
        if (service.at("/spec/externalTrafficPolicy").asString("").equals("Local")) return Duration.ZERO;
        if (type.equals("NodePort")) return REQUESTS_END;
        if (!type.equals("LoadBalancer")
                || annotation(service, "nlb-target-type").equals("ip")
                || annotation(service, "type").equals("nlb-ip")) return Duration.ZERO;
        Matcher delay = DELAY.matcher(annotation(service, "target-group-attributes"));
        String seconds = delay.find() ? delay.group(1) : annotation(service, "connection-draining-timeout");
        return Duration.ofSeconds(seconds.matches("\\d{1,4}") ? Integer.parseInt(seconds) : DEFAULT_SECONDS);
    }

    private static String annotation(JsonNode service, String name) {
        return service.at("/metadata/annotations")
                .path(ANNOTATION + name)
                .asString("")
                .strip();
    }
}
