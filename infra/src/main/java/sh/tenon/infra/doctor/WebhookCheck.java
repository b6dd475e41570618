package sh.tenon.infra.doctor;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import sh.tenon.infra.connect.Declined;
import sh.tenon.infra.connect.Installed;
import sh.tenon.infra.connect.Patience;
import sh.tenon.infra.connect.Target;
import sh.tenon.infra.connect.Webhook;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.Reply;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Checks the webhook's configuration, and then has the API server itself call it. The real webhook hides its failures, so
 * a copy that does not is installed for a moment, matching nothing but a dry run with a label of its own.
 */
record WebhookCheck(Target target) {
    private static final String LABEL = "tenon.sh/doctor";
    private static final Duration TAKES_EFFECT = Duration.ofSeconds(10);

    List<Finding> run() {
        Optional<JsonNode> held = Webhook.find(target.api());
        if (held.isEmpty())
            return List.of(Finding.warning(
                    "there is none, so pods wait up to a minute for the next pass", Finding.reconnect(target)));
        String url = Webhook.url(held.get());
        String prefix = Webhook.prefix(target);
        if (!url.startsWith(prefix))
            return List.of(Finding.failure("it does not point at this stack and cluster", Finding.reconnect(target)));
        String secret = url.substring(prefix.length());
        if (!target.secrets().matches(target.name(), secret))
            return List.of(Finding.failure("its secret is not one that the stack accepts", Finding.reconnect(target)));
        JsonNode wanted = Webhook.at(url);
        if (!Stream.of("matchConditions", "resources", "failurePolicy", "url")
                .allMatch(field -> held.get().path("webhooks").findValues(field).equals(wanted.findValues(field)))) {
            return List.of(Finding.failure(
                    "it has been edited, or is from another version of Tenon", Finding.reconnect(target)));
        }
        return roundTrip(url)
                .map(
                        error -> Finding.failure(
                                "the API server cannot call it: " + error.replace(secret, "SECRET"),
                                "Check that the control plane has a route to API Gateway, and read the webhook function's log. Meanwhile pods wait up to a minute."))
                .stream()
                .toList();
    }

    private Optional<String> roundTrip(String url) {
        ObjectNode copy = KubeApi.object()
                .put("apiVersion", "admissionregistration.k8s.io/v1")
                .put("kind", "ValidatingWebhookConfiguration");
        copy.putObject("metadata").put("name", "tenon-doctor");
        // An allowed request looks the same as one that met no webhook. The canary's condition cannot be evaluated, so
        // it refuses without a call, which shows that the copy is in force.
        ObjectNode canary = hook("canary", url);
        canary.putArray("matchConditions")
                .addObject()
                .put("name", "fails")
                .put("expression", "object.noSuchField == 1");
        copy.putArray("webhooks").add(canary).add(hook("probe", url));
        target.api().apply(Installed.path(copy), copy).orThrow();
        try {
            if (!Patience.until(TAKES_EFFECT, () -> dryRun("canary").message().contains("noSuchField")))
                throw new Declined("the API server did not take up a test webhook");
            Reply reply = dryRun("probe");
            return reply.ok() ? Optional.empty() : Optional.of(reply.message());
        } finally {
            Installed.remove(target.api(), copy);
        }
    }

    private static ObjectNode hook(String name, String url) {
        ObjectNode hook = KubeApi.object()
                .put("name", name + ".doctor.tenon.sh")
                .put("failurePolicy", "Fail")
                .put("sideEffects", "NoneOnDryRun")
                .put("timeoutSeconds", 8);
        hook.putArray("admissionReviewVersions").add("v1");
        hook.putObject("clientConfig").put("url", url);
        hook.withObject("/objectSelector/matchLabels").put(LABEL, name);
        ObjectNode rule = hook.putArray("rules").addObject();
        Map.of("apiGroups", "", "apiVersions", "v1", "resources", "events", "operations", "CREATE")
                .forEach((field, value) -> rule.putArray(field).add(value));
        return hook;
    }

    private Reply dryRun(String label) {
        ObjectNode event =
                KubeApi.object().put("apiVersion", "v1").put("kind", "Event").put("reason", "Doctor");
        event.putObject("metadata")
                .put("name", "tenon-doctor")
                .putObject("labels")
                .put(LABEL, label);
        event.putObject("involvedObject").put("kind", "Namespace").put("name", "default");
        return target.api().create("/api/v1/namespaces/default/events?dryRun=All", event);
    }
}
