package sh.tenon.cli.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import sh.tenon.lab.local.Lab;
import tools.jackson.databind.JsonNode;

/** Events to hand a function directly. */
final class Payloads {
    private Payloads() {}

    static String sample(String name) {
        try {
            return Files.readString(SharedLab.HOME.resolve("events/samples/" + name + ".json"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A failed scheduling, with the lab cluster's secret. */
    static String hint(Lab lab) {
        return sample("webhook-failed-scheduling").replace("your-secret", webhookSecret(lab));
    }

    static String webhookSecret(Lab lab) {
        JsonNode configuration =
                lab.cluster().api().get("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/tenon");
        return configuration
                .requiredAt("/webhooks/0/clientConfig/url")
                .asString()
                .replaceAll(".*/", "");
    }
}
