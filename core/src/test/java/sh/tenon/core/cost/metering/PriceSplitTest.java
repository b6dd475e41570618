package sh.tenon.core.cost.metering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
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

        assertThat(new PriceSplit(NODE, NODE, List.of(pod)).shareOf(pod)).isCloseTo(0.4127, within(1e-4));
    }

    @Test
    void podsThatAskForMoreThanThereIsPayForTheNodeOnce() {
        Pod pod = pod(Resources.of(3000, Long.MAX_VALUE, 1));

        assertThat(new PriceSplit(NODE, NODE, List.of(pod, pod)).shareOf(pod)).isCloseTo(0.5, within(1e-9));
    }

    @Test
    void aSliceOfAGpuCostsItsPartOfOneGpu() {
        Resources hardware = NODE.with(Resources.NVIDIA_GPU, 1);
        Pod pod = pod(Resources.NONE.with(Resources.NVIDIA_GPU, 1));

        double whole = new PriceSplit(hardware, hardware, List.of(pod)).shareOf(pod);
        double slice = new PriceSplit(hardware, hardware.with(Resources.NVIDIA_GPU, 4), List.of(pod)).shareOf(pod);

        assertThat(whole).isCloseTo(0.8302, within(1e-4));
        assertThat(slice).isCloseTo(whole / 4, within(1e-9));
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
