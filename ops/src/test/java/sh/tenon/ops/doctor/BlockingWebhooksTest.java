package sh.tenon.ops.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.cluster.DaemonSet;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.WebhookReader;
import sh.tenon.infra.manifest.yaml.Yaml;

class BlockingWebhooksTest {
    private static final String SERVICE = "clientConfig: {service: {namespace: policy, name: gate}}";
    private static final String PODS = "rules: [{apiGroups: [''], operations: [CREATE], resources: [pods]}]";
    private static final DaemonSet CNI = new DaemonSet(
            "aws-node",
            PodSchedulingSpec.builder("kube-system", Resources.NONE)
                    .labels(Map.of("k8s-app", "aws-node"))
                    .build());

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            rules: [{apiGroups: [''], operations: [UPDATE], resources: [nodes]}]                    | new Nodes
            rules: [{apiGroups: ['*'], operations: ['*'], resources: ['*/status']}]                 | new Nodes
            rules: [{apiGroups: ['*'], operations: ['*'], resources: ['*'], scope: Namespaced}]     | the kubelets' leases
            rules: [{apiGroups: [''], operations: [CREATE], resources: [pods]}]                     | kube-system/aws-node
            """)
    void namesWhatAWebhookWouldRefuse(String rules, String what) {
        assertThat(findings(false, SERVICE, rules)).singleElement().satisfies(finding -> {
            assertThat(finding.verdict()).isEqualTo(Doctor.Verdict.FAIL);
            assertThat(finding.detail()).contains("gate.example.com", what);
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "failurePolicy: Ignore",
                "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]}",
                "objectSelector: {matchLabels: {inject: 'true'}}"
            })
    void passesOneThatLeavesTheFirstNodesPodsAlone(String exemption) {
        assertThat(findings(false, SERVICE, PODS, exemption)).isEmpty();
    }

    @Test
    void passesOneThatNeedsNoneOfThePoolsNodes() {
        assertThat(findings(true, SERVICE, PODS)).isEmpty();
        assertThat(findings(false, "clientConfig: {url: 'https://example.com'}", PODS))
                .isEmpty();
    }

    @Test
    void onlyWarnsWhereMatchConditionsMayExemptThem() {
        assertThat(findings(false, SERVICE, PODS, "matchConditions: [{name: a, expression: 'true'}]"))
                .extracting(DoctorFinding::verdict)
                .containsExactly(Doctor.Verdict.WARN);
    }

    private static List<DoctorFinding> findings(boolean outlives, String... fields) {
        String yaml = "{metadata: {name: gate}, webhooks: [{name: gate.example.com, %s}]}"
                .formatted(String.join(", ", fields));
        return new BlockingWebhooks(List.of(CNI), Map.of(), service -> outlives)
                .among(WebhookReader.failingClosed(Yaml.parse("---\n" + yaml), (namespace, name) -> Optional.empty()));
    }
}
