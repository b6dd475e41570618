package sh.tenon.lab.local.lambda;

/** The functions of {@code template.yaml}. */
public enum LabFunction {
    WEBHOOK("WebhookFunction"),
    ROUTER("RouterFunction"),
    RECONCILER("ReconcilerFunction"),
    CATALOG("CatalogFunction"),
    PROMETHEUS("PrometheusFunction");

    private final String logicalId;

    LabFunction(String logicalId) {
        this.logicalId = logicalId;
    }

    public String logicalId() {
        return logicalId;
    }
}
