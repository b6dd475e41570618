package sh.tenon.infra.manifest.objects;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import sh.tenon.core.cluster.LabelSelector;
import sh.tenon.core.port.AdmissionWebhook;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;

/** Reads validating and mutating webhook configurations, which have the same form. */
public final class WebhookReader {
    private WebhookReader() {}

    /**
     * The webhooks that fail closed and are served by a Service.
     *
     * @param services finds a Service by its namespace and name
     */
    public static List<AdmissionWebhook> failingClosed(
            List<JsonNode> configurations, BiFunction<String, String, Optional<JsonNode>> services) {
        var webhooks = new ArrayList<AdmissionWebhook>();
        var backends = new HashMap<String, LabelSelector>();
        for (JsonNode json : configurations) {
            FieldCursor configuration = FieldCursor.live(json);
            for (FieldCursor hook : configuration.get("webhooks").items()) {
                FieldCursor service = hook.get("clientConfig").get("service");
                if (!service.isSet() || hook.get("failurePolicy").text("Fail").equals("Ignore")) continue;
                String namespace = service.get("namespace").text("");
                String name = service.get("name").text("");
                webhooks.add(new AdmissionWebhook(
                        hook.get("name").text(""),
                        Metadata.name(configuration),
                        namespace,
                        name,
                        backends.computeIfAbsent(
                                namespace + "/" + name,
                                key -> services.apply(namespace, name)
                                        .map(WebhookReader::backends)
                                        .orElse(LabelSelector.NOTHING)),
                        hook.get("rules")
                                .map(rule -> new AdmissionWebhook.Rule(
                                        rule.get("apiGroups").texts(),
                                        rule.get("operations").texts(),
                                        rule.get("resources").texts(),
                                        rule.get("scope").text("*"))),
                        selector(hook.get("namespaceSelector")),
                        selector(hook.get("objectSelector")),
                        !hook.get("matchConditions").items().isEmpty()));
            }
        }
        return webhooks;
    }

    private static LabelSelector backends(JsonNode service) {
        Map<String, String> labels =
                FieldCursor.live(service).get("spec").get("selector").textMap();
        return labels.isEmpty() ? LabelSelector.NOTHING : LabelSelector.of(labels);
    }

    private static LabelSelector selector(FieldCursor field) {
        return field.isSet() ? Selectors.selector(field) : LabelSelector.EVERYTHING;
    }
}
