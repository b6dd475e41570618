package sh.tenon.infra.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.port.PortFailure;

class DeviceCollectionsTest {
    @ParameterizedTest
    @CsvSource({"404, Kubernetes 1.34", "403, tenon connect"})
    void aClusterThatIsOldOrWasConnectedEarlierGivesAReason(int code, String reason) {
        try (var server = new FakeServer().then(code, "{'message': 'the user cannot list them'}");
                KubeApi api = server.api()) {
            assertThat(new DeviceCollections(api).read(true).unavailable()).contains(reason);
        }
    }

    @Test
    void anyOtherFailureIsNotTakenForAClusterWithoutDevices() {
        try (var server = new FakeServer().then(400, "{}");
                KubeApi api = server.api()) {
            assertThatThrownBy(() -> new DeviceCollections(api).read(true)).isInstanceOf(PortFailure.class);
        }
    }
}
