package sh.tenon.infra.smoke;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.kubernetes.Paths;
import sh.tenon.infra.manifest.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The objects of one smoke test: a pool of one tainted node, and a Job whose pod runs nowhere else.
 *
 * <p>They end by themselves if the command is killed. The Job's deadline removes the pod, and the empty node then goes.
 *
 * @param name of both
 */
public record Probe(String name, String namespace, Duration timeout) {
    static final String PREFIX = "tenon-smoke-";

    private static final String POOL = """
            apiVersion: karpenter.sh/v1
            kind: NodePool
            metadata: {name: %1$s}
            spec:
              limits: {nodes: "1"}
              # Until this much time has passed, consolidation does not count on the node for other pods.
              disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: %2$ds}
              template:
                metadata:
                  labels: {node.kubernetes.io/exclude-from-external-load-balancers: "true"}
                spec:
                  taints: [{key: tenon.sh/smoke, value: %1$s, effect: NoSchedule}]
            """;

    /** It meets the restricted pod security standard, and asks for enough memory to rule out the types that barely boot. */
    private static final String JOB = """
            apiVersion: batch/v1
            kind: Job
            metadata: {name: %1$s}
            spec:
              activeDeadlineSeconds: %2$d
              backoffLimit: 0
              template:
                metadata:
                  labels: {app.kubernetes.io/instance: %1$s}
                spec:
                  nodeSelector: {karpenter.sh/nodepool: %1$s, kubernetes.io/os: linux}
                  tolerations: [{key: tenon.sh/smoke, value: %1$s, effect: NoSchedule}]
                  restartPolicy: Never
                  terminationGracePeriodSeconds: 1
                  automountServiceAccountToken: false
                  securityContext: {runAsNonRoot: true, runAsUser: 65535, seccompProfile: {type: RuntimeDefault}}
                  containers:
                    - name: pause
                      image: registry.k8s.io/pause:3.10
                      resources: {requests: {cpu: 250m, memory: 1Gi}, limits: {cpu: 250m, memory: 1Gi}}
                      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
            """;

    public static Probe fresh(String namespace, Duration timeout) {
        return new Probe(PREFIX + UUID.randomUUID().toString().substring(0, 5), namespace, timeout);
    }

    /**
     * With the model's class and requirements, but on demand: the price is then known, and no reservation is taken. The
     * model's startup taints are left out, since whatever lifts them may not tolerate this pool's own.
     *
     * @param types the only ones allowed; empty for all
     */
    ObjectNode pool(JsonNode model, List<String> types) {
        ObjectNode pool = parse(POOL);
        ObjectNode spec = pool.withObject("/spec/template/spec");
        spec.set("nodeClassRef", model.at("/spec/template/spec/nodeClassRef").deepCopy());
        ArrayNode requirements = spec.putArray("requirements");
        for (JsonNode requirement : model.at("/spec/template/spec/requirements")) {
            if (!requirement.path("key").asString().equals(Keys.CAPACITY_TYPE))
                requirements.add(requirement.asObject().deepCopy().without("minValues"));
        }
        requirements.add(in(Keys.CAPACITY_TYPE, List.of(CapacityType.ON_DEMAND.label())));
        if (!types.isEmpty()) requirements.add(in(Keys.INSTANCE_TYPE, types));
        return pool;
    }

    /** Lets the empty node go at once, and no other come. */
    static ObjectNode closing() {
        ObjectNode patch = KubeApi.object();
        patch.withObject("/spec/limits").put("nodes", "0");
        patch.withObject("/spec/disruption").put("consolidateAfter", "0s");
        return patch;
    }

    ObjectNode job() {
        return parse(JOB);
    }

    /** Deleting the pool then deletes the Job too. */
    ObjectNode jobOwnedBy(JsonNode pool) {
        ObjectNode job = job();
        job.withArray("/metadata/ownerReferences")
                .addObject()
                .put("apiVersion", "karpenter.sh/v1")
                .put("kind", "NodePool")
                .put("name", name)
                .put("uid", pool.at("/metadata/uid").asString());
        return job;
    }

    /** As the Job would create it. */
    ObjectNode pod() {
        ObjectNode pod =
                job().withObject("/spec/template").put("apiVersion", "v1").put("kind", "Pod");
        pod.withObject("/metadata").put("name", name);
        return pod;
    }

    String poolPath() {
        return Paths.POOLS + "/" + name;
    }

    String jobsPath() {
        return "/apis/batch/v1/namespaces/" + namespace + "/jobs";
    }

    String jobPath() {
        return jobsPath() + "/" + name;
    }

    String podsPath() {
        return "/api/v1/namespaces/" + namespace + "/pods";
    }

    List<JsonNode> pods(KubeApi api) {
        return api.list(KubeApi.with(podsPath(), "labelSelector", "app.kubernetes.io/instance=" + name));
    }

    List<JsonNode> nodes(KubeApi api) {
        return api.list(KubeApi.with(Paths.NODES, "labelSelector", Keys.NODE_POOL + "=" + name));
    }

    /** The objects outlast the command's own timeout, so that it finds them as they were and can say what held them up. */
    private ObjectNode parse(String template) {
        String text = String.format(
                Locale.ROOT, template, name, timeout.plusMinutes(1).toSeconds());
        return Yaml.parse(text).get(0).asObject();
    }

    private static ObjectNode in(String key, List<String> values) {
        ObjectNode requirement = KubeApi.object().put("key", key).put("operator", "In");
        values.forEach(requirement.putArray("values")::add);
        return requirement;
    }
}
