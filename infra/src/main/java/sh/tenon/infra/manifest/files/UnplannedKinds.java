package sh.tenon.infra.manifest.files;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.karpenter.BufferReader;
import sh.tenon.infra.manifest.objects.PodSpecReader;
import sh.tenon.infra.manifest.yaml.Document;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;

/**
 * Tells which objects of the kinds that Tenon does not plan will have pods, so that a plan can name what it lacks. A custom
 * resource is known by its kind, or by what it holds at any depth: containers, an image, or requests for CPU or memory.
 */
final class UnplannedKinds {
    /** As {@code group/Kind}. Their pods are in a chart or a repository. */
    private static final List<String> INSTALLERS = PodSpecReader.words("""
            helm.toolkit.fluxcd.io/HelmRelease helm.fluxcd.io/HelmRelease kustomize.toolkit.fluxcd.io/Kustomization
            argoproj.io/Application argoproj.io/ApplicationSet helm.cattle.io/HelmChart helm.crossplane.io/Release
            helm.m.crossplane.io/Release kappctrl.k14s.io/App packaging.carvel.dev/PackageInstall fleet.cattle.io/GitRepo
            operators.coreos.com/Subscription eks.services.k8s.aws/Addon""");

    /** As {@code group/Kind}. Their operators make pods even if the object says nothing of any. */
    private static final List<String> OPERATED = PodSpecReader.words("""
            monitoring.coreos.com/Prometheus monitoring.coreos.com/PrometheusAgent monitoring.coreos.com/Alertmanager
            monitoring.coreos.com/ThanosRuler grafana.integreatly.org/Grafana loki.grafana.com/LokiStack
            opentelemetry.io/OpenTelemetryCollector jaegertracing.io/Jaeger datadoghq.com/DatadogAgent
            operator.victoriametrics.com/VMAgent operator.victoriametrics.com/VMSingle operator.victoriametrics.com/VMCluster
            kafka.strimzi.io/Kafka kafka.strimzi.io/KafkaNodePool kafka.strimzi.io/KafkaConnect kafka.strimzi.io/KafkaBridge
            kafka.strimzi.io/KafkaMirrorMaker2 rabbitmq.com/RabbitmqCluster postgresql.cnpg.io/Cluster postgresql.cnpg.io/Pooler
            acid.zalan.do/postgresql postgres-operator.crunchydata.com/PostgresCluster mysql.oracle.com/InnoDBCluster
            k8s.mariadb.com/MariaDB mongodbcommunity.mongodb.com/MongoDBCommunity databases.spotahome.com/RedisFailover
            k8ssandra.io/K8ssandraCluster clickhouse.altinity.com/ClickHouseInstallation opensearch.opster.io/OpenSearchCluster
            elasticsearch.k8s.elastic.co/Elasticsearch kibana.k8s.elastic.co/Kibana agent.k8s.elastic.co/Agent
            beat.k8s.elastic.co/Beat logstash.k8s.elastic.co/Logstash k8s.keycloak.org/Keycloak ceph.rook.io/CephCluster
            install.istio.io/IstioOperator operator.tigera.io/Installation nvidia.com/ClusterPolicy argoproj.io/ArgoCD
            argoproj.io/Workflow argoproj.io/CronWorkflow argoproj.io/EventBus argoproj.io/EventSource argoproj.io/Sensor
            tekton.dev/PipelineRun tekton.dev/TaskRun serving.kserve.io/InferenceService trainer.kubeflow.org/TrainJob
            actions.summerwind.dev/RunnerDeployment kubevirt.io/VirtualMachine k6.io/TestRun""");

    /** These groups describe or check the pods of others, and have none. */
    private static final List<String> WITHOUT_PODS =
            List.of("k8s.io", "kyverno.io", "gatekeeper.sh", "karpenter.sh", "k8s.aws", "eks.amazonaws.com");

    private static final Set<String> POD_KEYS = Set.of("podTemplate", "podSpec", "image", "imageName");
    private static final String RENDER = "; render it, and give the result with -f";

    private UnplannedKinds() {}

    static Optional<LeftOut> leftOut(Document document) {
        // Nothing in such an object is Tenon's to complain of, so it is read apart from the file's findings.
        return reason(document).map(reason -> LeftOut.of(FieldCursor.live(document.json()), null, reason));
    }

    private static Optional<String> reason(Document document) {
        String kind = document.group() + "/" + document.kind();
        JsonNode spec = document.json().path("spec");
        if (kind.equals("batch/CronJob") || kind.equals("keda.sh/ScaledJob"))
            return Optional.of("its pods run only at times; to plan for one run, give it as a Job");
        if (kind.equals(BufferReader.GROUP + "/" + ProvisioningRequest.KIND))
            return Optional.of("it only books room for a job; to plan for that job, give it as a Job");
        if (INSTALLERS.contains(kind) || (kind.startsWith("kustomize.config.k8s.io/") && fetches(document.json())))
            return Optional.of("what it installs is not in it" + RENDER);
        // The groups under x-k8s.io, such as JobSet's, are not Kubernetes' own.
        if (WITHOUT_PODS.stream().anyMatch(group -> ("." + document.group()).endsWith("." + group)))
            return Optional.empty();
        boolean pods = OPERATED.contains(kind)
                || spec.path("replicas").isNumber()
                || describesPods(spec)
                || (kind.endsWith("/Template") && describesPods(document.json()));
        return pods
                ? Optional.of("Tenon cannot tell which pods this kind makes; give them, or their workloads, with -f")
                : Optional.empty();
    }

    private static boolean fetches(JsonNode kustomization) {
        return kustomization.has("helmCharts")
                || kustomization
                        .path("resources")
                        .valueStream()
                        .anyMatch(source -> source.asString("").matches("(\\w+://|git@|github\\.com/).*"));
    }

    private static boolean describesPods(JsonNode json) {
        for (Map.Entry<String, JsonNode> entry : json.properties()) {
            String key = entry.getKey();
            JsonNode value = entry.getValue();
            if (POD_KEYS.contains(key)
                    || (key.equals("containers") && value.path(0).isObject())) return true;
            if ((key.equals("requests") || key.equals("limits"))
                    && (value.has(Resources.CPU) || value.has(Resources.MEMORY))) return true;
        }
        return json.valueStream().anyMatch(UnplannedKinds::describesPods);
    }
}
