package sh.tenon.functions;

import sh.tenon.functions.consumer.PrometheusEndpoint;

/** The Lambda function behind the Prometheus endpoint. A scrape may take ten seconds, so it is not primed. */
public final class PrometheusHandler extends Handler {
    public PrometheusHandler() {
        super(dependencies -> PrometheusEndpoint.of(dependencies, System.getenv()), log -> {});
    }
}
