package sh.tenon.infra.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.infra.manifest.yaml.Yaml;
import tools.jackson.databind.JsonNode;

class LoadBalancerDrainTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        type: ClusterIP | type: none | 0
        type: NodePort | type: none | 60
        type: LoadBalancer | type: external | 300
        type: LoadBalancer, externalTrafficPolicy: Local | type: external | 0
        type: LoadBalancer | nlb-target-type: ip | 0
        type: LoadBalancer | target-group-attributes: "stickiness.enabled=true,deregistration_delay.timeout_seconds=120" | 120
        type: LoadBalancer | connection-draining-timeout: "45" | 45
        """)
    void aNodeStaysForAsLongAsTheLoadBalancerMayUseIt(String spec, String annotation, int seconds) {
        JsonNode service = Yaml.parse(
                        "{spec: {%s}, metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-%s}}}"
                                .formatted(spec, annotation))
                .get(0);
        assertThat(LoadBalancerDrain.of(service)).hasSeconds(seconds);
    }
}
