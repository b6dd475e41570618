package sh.tenon.systemtest.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.cli.Run;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.lab.local.kubernetes.LabCluster;
import sh.tenon.lab.local.support.ToolInstaller;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.TestTools;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The real kubelet reads the configuration that Tenon renders. It is given no kubeconfig, so it stops once it has checked the rest, before it serves or touches anything. */
class KubeletIT {
    private static final String ACCEPTED = "no-kubeconfig";

    @BeforeAll
    static void install() {
        TestTools.orSkip(ToolInstaller::kubernetes, Assumptions::abort);
    }

    private static String verdict(String settings, Path folder) throws IOException, InterruptedException {
        String files = Samples.nodeClass("default").replace("  role:", "  kubelet: " + settings + "\n  role:")
                + Samples.pool(
                        "default", List.of("on-demand"), "taints: [{key: team, value: a, effect: NoSchedule}]", "");
        String userData = new String(
                Base64.getDecoder()
                        .decode(Run.withInput(
                                        files,
                                        "render",
                                        "-f",
                                        "-",
                                        "--instance-type",
                                        "m5.large",
                                        "--kubernetes-version",
                                        LabCluster.VERSION)
                                .exits(0)
                                .json()
                                .at("/LaunchTemplateData/UserData")
                                .asString()),
                UTF_8);
        JsonNode kubelet = Yaml.parse(userData.substring(userData.indexOf("apiVersion:"), userData.lastIndexOf("\n--")))
                .get(0)
                .at("/spec/kubelet");
        ObjectNode config = ((ObjectNode) kubelet.path("config"))
                .put("apiVersion", "kubelet.config.k8s.io/v1beta1")
                .put("kind", "KubeletConfiguration");
        Path file = Files.writeString(folder.resolve("config.json"), config.toString());
        var command = new ArrayList<>(List.of(
                ToolInstaller.kubernetes().resolve("kubelet").toString(),
                "--config=" + file,
                "--root-dir=" + folder,
                "--cert-dir=" + folder,
                "--address=127.0.0.1",
                "--kubeconfig=" + folder.resolve(ACCEPTED)));
        kubelet.path("flags").forEach(flag -> command.add(flag.asString()));
        Path log = folder.resolve("log");
        Process process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            assertThat(process.waitFor(1, TimeUnit.MINUTES)).isTrue();
        } finally {
            process.destroyForcibly();
        }
        return Files.readString(log);
    }

    @Test
    void acceptsEveryKindOfSetting(@TempDir Path folder) throws IOException, InterruptedException {
        assertThat(verdict("""
                {maxPods: "min(110, max_pods)", podsPerCore: 10, kubeReserved: {cpu: "vcpus * 30", memory: 1Gi, pid: 1000},
                 systemReserved: {ephemeral-storage: 1Gi}, evictionHard: {memory.available: 5%}, evictionSoft: {memory.available: 500Mi},
                 evictionSoftGracePeriod: {memory.available: 1m}, evictionMaxPodGracePeriod: 60, imageGCHighThresholdPercent: 85,
                 imageGCLowThresholdPercent: 80, cpuCFSQuota: true, containerLogMaxFiles: 3, serializeImagePulls: false,
                 imageMinimumGCAge: 2m, allowedUnsafeSysctls: [net.core.somaxconn], featureGates: {RotateKubeletServerCertificate: true}}""".replace("\n", ""), folder)).contains(ACCEPTED).doesNotContain("lenient decoding");
    }

    /** Tenon checks types and not ranges, so this reaches the kubelet, and shows that the test above can fail. */
    @Test
    void refusesAValueOutOfRange(@TempDir Path folder) throws IOException, InterruptedException {
        assertThat(verdict("{registryPullQPS: -1}", folder))
                .contains("registryPullQPS")
                .doesNotContain(ACCEPTED);
    }
}
