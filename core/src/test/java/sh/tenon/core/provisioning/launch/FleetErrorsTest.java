package sh.tenon.core.provisioning.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.fleet.FleetReply;
import sh.tenon.core.fleet.FleetRequest;
import sh.tenon.core.fleet.LaunchTemplate;
import sh.tenon.core.state.Launch;
import sh.tenon.core.state.UnavailableOfferings;

class FleetErrorsTest {
    private static final Instant NOW = Instant.parse("2026-01-05T00:00:00Z");

    private static FleetErrors of(FleetReply.Failure... errors) {
        List<FleetRequest.Option> overrides = Stream.of("m5.large", "c5.large")
                .map(type -> new FleetRequest.Option(new LaunchTemplate("lt-1", "1"), type, "a", "subnet-a", "ami-1"))
                .toList();
        var request = new FleetRequest("token", CapacityType.SPOT, 1, overrides, false, Map.of(), null);
        return FleetErrors.of(
                new Launch("launch", "default", request, Map.of(), NOW), List.of(errors), false, List.of(), NOW);
    }

    private static FleetReply.Failure on(String type, String code) {
        return new FleetReply.Failure(code, "no", type, "subnet-a");
    }

    @ParameterizedTest
    @ValueSource(strings = {"InvalidFleetConfiguration", "SomethingNew"})
    void anErrorAboutOneOverrideExcludesOnlyThat(String code) {
        FleetErrors errors = of(on("m5.large", code));
        assertThat(errors.fault()).isEmpty();
        assertThat(errors.outages()).flatMap(UnavailableOfferings::scopes).containsExactly("m5.large/a/spot");
    }

    @Test
    void anUnknownErrorAboutEveryOverrideIsThePools() {
        assertThat(of(on("m5.large", "SomethingNew"), on("c5.large", "SomethingNew"))
                        .fault())
                .contains("SomethingNew: no");
        assertThat(of(new FleetReply.Failure("SomethingNew", "no", "", "")).fault())
                .isPresent();
    }
}
