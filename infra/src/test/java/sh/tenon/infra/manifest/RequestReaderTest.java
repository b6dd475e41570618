package sh.tenon.infra.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.pool.ProvisioningRequest;
import sh.tenon.infra.manifest.karpenter.RequestReader;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Yaml;

class RequestReaderTest {
    private static final String ATOMIC = "provisioningClassName: " + ProvisioningRequest.ATOMIC_SCALE_UP;
    private static final String EIGHT = "podSets: [{count: 8, podTemplateRef: {name: train}}]";

    private static FieldCursor object(String spec, String conditions) {
        return FieldCursor.live(Yaml.parse("""
                {metadata: {name: train, namespace: lab, uid: u, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {%s}, status: {conditions: [%s]}}""".formatted(spec, conditions)).get(0));
    }

    private static ProvisioningRequest read(String spec, String metadata, String podSpec) {
        FieldCursor template =
                FieldCursor.live(Yaml.parse("""
                {kind: PodTemplate, metadata: {name: train, namespace: lab}, template: {metadata: {%s}, spec: {containers: [{name: a}], %s}}}""".formatted(metadata, podSpec)).get(0));
        return RequestReader.read(
                object(spec, ""),
                reference ->
                        Optional.of(template).filter(found -> reference.name().equals("train")),
                new PodReader());
    }

    @Test
    void parametersSetTheDeadlineAndTheRetriesAndOthersAreReported() {
        ProvisioningRequest request = read(
                ATOMIC + ", " + EIGHT
                        + ", parameters: {ValidUntilSeconds: '90', noRetry: 'true', maxRunDurationSeconds: '1'}",
                "",
                "");

        assertThat(request.fault()).isNull();
        assertThat(request.pods()).isEqualTo(8);
        assertThat(request.validUntil()).isEqualTo("2026-01-01T00:01:30Z");
        assertThat(request.retries()).isFalse();
        assertThat(request.ignored()).singleElement().asString().contains("maxRunDurationSeconds");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                ATOMIC + ", " + EIGHT + ", parameters: {ValidUntilSeconds: 1h} | INVALID | ValidUntilSeconds",
                ATOMIC + ", " + EIGHT + ", parameters: {noRetry: 'yes'} | INVALID | noRetry",
                ATOMIC + ", podSets: [] | INVALID | asks for 0 pods",
                ATOMIC + ", podSets: [{count: 2000000000, podTemplateRef: {name: train}}] | INVALID | 1 to 10000",
                ATOMIC + ", podSets: [{count: 1, podTemplateRef: {name: ../secrets}}] | INVALID | podTemplateRef.name",
                ATOMIC + ", podSets: [{count: 1, podTemplateRef: {}}] | INVALID | podTemplateRef.name",
                ATOMIC + ", podSets: [{count: 1, podTemplateRef: {name: other}}] | NO_TEMPLATE | PodTemplate other",
                "provisioningClassName: queued-provisioning.gke.io, " + EIGHT
                        + " | FOREIGN | queued-provisioning.gke.io",
                "provisioningClassName: " + ProvisioningRequest.CHECK_CAPACITY
                        + ", parameters: {processorInstance: b}, " + EIGHT + " | FOREIGN | processorInstance"
            })
    void whatCannotBeServedHasAFaultThatNamesItsCause(String spec, ProvisioningRequest.Fault.Kind kind, String cause) {
        ProvisioningRequest.Fault fault = read(spec, "", "").fault();

        assertThat(fault.kind()).isEqualTo(kind);
        assertThat(fault.message()).contains(cause);
    }

    @Test
    void kueuesRequiredTopologyIsAZoneOrAFault() {
        String annotation = "annotations: {kueue.x-k8s.io/podset-required-topology: %s}";

        assertThat(read(ATOMIC + ", " + EIGHT, annotation.formatted(Keys.ZONE), "")
                        .oneZone())
                .isTrue();
        assertThat(read(ATOMIC + ", " + EIGHT, annotation.formatted("example.com/rack"), "")
                        .fault()
                        .message())
                .contains("example.com/rack");
    }

    @Test
    void podsThatFollowTheirJobsNameMatchEachOtherThoughKueueHasTakenThatLabelOff() {
        PodSchedulingSpec pod =
                read(ATOMIC + ", " + EIGHT, "", """
                affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
                  {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {job-name: train}}},
                  {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: cache}}}]}}""").podSets().get(0).pod();

        assertThat(pod.labels()).isEqualTo(Map.of("job-name", "train"));
    }

    @Test
    void aRequestThatHasEndedCostsNoReadOfItsTemplates() {
        assertThat(RequestReader.templates(object(ATOMIC + ", " + EIGHT, "{type: Failed, status: 'False'}")))
                .hasSize(1);
        assertThat(RequestReader.templates(object(ATOMIC + ", " + EIGHT, "{type: Failed, status: 'True'}")))
                .isEmpty();
    }
}
