package sh.tenon.core.cost.metering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import sh.tenon.core.cluster.Owner;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cost.CostOwner;
import sh.tenon.core.resource.Resources;

class PriceSplitTest {
    private static final Resources NODE = Resources.of(4000, 16 * Resources.GIB, 58);

    @Test
    void aPodPaysForItsShareOfEachResource() {
        Pod pod = pod(Resources.of(2000, 4 * Resources.GIB, 1));

        assertThat(new PriceSplit(NODE, 0, List.of(pod)).shareOf(pod)).isCloseTo(0.4127, within(1e-4));
    }

    @Test
    void podsThatAskForMoreThanThereIsPayForTheNodeOnce() {
        Pod pod = pod(Resources.of(3000, Long.MAX_VALUE, 1));

        assertThat(new PriceSplit(NODE, 0, List.of(pod, pod)).shareOf(pod)).isCloseTo(0.5, within(1e-9));
    }

    /** Two accelerators are 90.7% of the price of such a node. */
    @ParameterizedTest
    @CsvSource({
        "nvidia.com/gpu, 1, 2, 0.5",
        "nvidia.com/gpu, 1, 8, 0.125",
        "nvidia.com/gpu.shared, 1, 8, 0.125",
        "nvidia.com/mig-2g.10gb, 7, 7, 1",
        "aws.amazon.com/neuroncore, 1, 4, 0.25",
        "device(s) of class gpu.nvidia.com, 1, 0, 0.5",
        "example.com/dongle, 1, 1, 0"
    })
    void aPodPaysForItsPartOfTheAcceleratorsHoweverTheyAreCounted(
            String resource, long asked, long advertised, double part) {
        Pod pod = pod(Resources.NONE.with(resource, asked));

        assertThat(new PriceSplit(NODE.with(resource, advertised), 2, List.of(pod)).shareOf(pod))
                .isCloseTo(0.9073 * part, within(1e-4));
    }

    @Test
    void theRunsOfACronJobAreOneOwner() {
        List<CostOwner> owners = Stream.of("backup-29461320", "backup-29461380")
                .map(job -> Pod.builder(
                                job + "-x7k2p",
                                PodSchedulingSpec.builder("ops", NODE)
                                        .labels(Map.of(
                                                "team", "db", "job-name", job, "batch.kubernetes.io/job-name", job))
                                        .build())
                        .owner(new Owner(Owner.JOB, job))
                        .build())
                .map(pod -> CostOwner.of(pod, "default", "spot"))
                .toList();

        assertThat(owners)
                .containsOnly(new CostOwner(
                        CostOwner.Kind.WORKLOAD, "default", "spot", "ops", "backup", Map.of("team", "db")));
    }

    private static Pod pod(Resources requests) {
        return Pod.builder("web", PodSchedulingSpec.builder("shop", requests).build())
                .build();
    }
}
