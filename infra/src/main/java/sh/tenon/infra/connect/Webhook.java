package sh.tenon.infra.connect;

import java.util.Optional;
import sh.tenon.infra.kubernetes.KubeApi;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The admission webhook that wakes Tenon. It never refuses anything. */
public final class Webhook {
    private Webhook() {}

    /** @param url the stack's, followed by the cluster and its secret */
    public static ObjectNode at(String url) {
        ObjectNode configuration = Installed.resource("webhook.yaml").get(0);
        for (JsonNode entry : configuration.path("webhooks")) {
            ObjectNode hook = ((ObjectNode) entry)
                    .put("failurePolicy", "Ignore")
                    .put("sideEffects", "NoneOnDryRun")
                    .put("timeoutSeconds", 2);
            hook.putArray("admissionReviewVersions").add("v1");
            hook.putObject("clientConfig").put("url", url);
            hook.withArrayProperty("matchConditions")
                    .insertObject(0)
                    .put("name", "not-tenon")
                    .put(
                            "expression",
                            "!(request.userInfo.username in ['%s', '%s'])".formatted(Rbac.RECONCILER, Rbac.ROUTER));
        }
        return configuration;
    }

    /** The one in the cluster. */
    public static Optional<JsonNode> find(KubeApi api) {
        return api.find(Installed.path(at("")));
    }

    public static String url(JsonNode configuration) {
        return configuration.at("/webhooks/0/clientConfig/url").asString("");
    }

    /** A URL of this stack and cluster, up to its secret. */
    public static String prefix(Target target) {
        return target.stack().output("WebhookUrl") + "/" + target.name() + "/";
    }

    /** With the secret that the cluster has, if the stack still accepts it and it is not to be rotated; else with a new one. */
    public static ObjectNode of(Target target, boolean rotate) {
        String prefix = prefix(target);
        return at(find(target.api())
                .map(Webhook::url)
                .filter(url -> !rotate
                        && url.startsWith(prefix)
                        && target.secrets().matches(target.name(), url.substring(prefix.length())))
                .orElseGet(() -> prefix + target.secrets().rotate(target.name())));
    }

    static void remove(KubeApi api) {
        Installed.remove(api, at(""));
    }
}
