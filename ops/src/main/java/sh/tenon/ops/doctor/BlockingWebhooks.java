package sh.tenon.ops.doctor;

import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.port.AdmissionWebhook;

/**
 * Finds admission webhooks that need a node in order to run, and without which no node can come up: they fail closed on
 * something that the first node has to do.
 *
 * @param outlives whether a webhook is served from somewhere other than the pools' nodes
 */
record BlockingWebhooks(
        List<DaemonSet> daemonSets,
        Map<String, Map<String, String>> namespaceLabels,
        Predicate<AdmissionWebhook> outlives) {
    List<DoctorFinding> among(List<AdmissionWebhook> webhooks) {
        return webhooks.stream()
                .flatMap(hook -> hook
                        .blocksFirstNode(daemonSets, namespaceLabels)
                        .filter(what -> !outlives.test(hook))
                        .map(
                                what -> new DoctorFinding(
                                        hook.conditional() ? Doctor.Verdict.WARN : Doctor.Verdict.FAIL,
                                        "webhook %s of %s fails closed and needs a node to run on, so from zero nodes it %s refuse %s"
                                                .formatted(
                                                        hook.name(),
                                                        hook.configuration(),
                                                        hook.conditional() ? "may" : "would",
                                                        what),
                                        "Exempt those in the webhook, set its failurePolicy to Ignore, or run it on nodes that are not Tenon's."))
                        .stream())
                .toList();
    }
}
