package sh.tenon.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Base64;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class RenderCommandTest {
    private static final String MANIFESTS = """
            apiVersion: karpenter.k8s.aws/v1
            kind: EC2NodeClass
            metadata: {name: cached}
            spec:
              amiSelectorTerms: [{alias: bottlerocket@v1.50.0}]
              instanceProfile: nodes
              subnetSelectorTerms: [{id: subnet-0a}]
              securityGroupSelectorTerms: [{id: sg-0a}]
              blockDeviceMappings:
                - {deviceName: /dev/xvdb, ebs: {snapshotID: snap-0a, kmsKeyID: alias/disks}}
            ---
            apiVersion: karpenter.sh/v1
            kind: NodePool
            metadata: {name: gpu}
            spec:
              template:
                spec:
                  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: cached}
                  taints: [{key: gpu, effect: NoSchedule}]
                  requirements:
                    - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                    - {key: karpenter.k8s.aws/instance-category, operator: In, values: [g]}
            """;

    @Test
    void printsTheTemplateAsEc2TakesIt() {
        JsonNode data = render(MANIFESTS, "g5.xlarge", "1.34").exits(0).json().path("LaunchTemplateData");
        assertThat(data.path("ImageId").asString())
                .isEqualTo("resolve:ssm:/aws/service/bottlerocket/aws-k8s-1.34-nvidia/x86_64/1.50.0/image_id");
        assertThat(data.at("/BlockDeviceMappings/0/Ebs").toString())
                .isEqualTo("{\"Encrypted\":true,\"KmsKeyId\":\"alias/disks\",\"SnapshotId\":\"snap-0a\"}");
        assertThat(data.at("/NetworkInterfaces/0/Groups/0").asString()).isEqualTo("sg-0a");
        assertThat(data.at("/IamInstanceProfile/Name").asString()).isEqualTo("nodes");
        assertThat(new String(Base64.getDecoder().decode(data.path("UserData").asString()), UTF_8))
                .contains("max-pods = 58", "gpu = [\":NoSchedule\"]", "\"karpenter.sh/capacity-type\" = \"on-demand\"")
                .doesNotContain("ec2nodeclass");
    }

    @Test
    void theNameFollowsTheContent() {
        assertThat(name("g5.xlarge")).isEqualTo(name("g5.2xlarge")).isNotEqualTo(name("g5g.xlarge"));
    }

    @Test
    void warnsOfATypeThatThePoolWouldNotLaunch() {
        assertThat(render(MANIFESTS, "m5.large", "1.34").exits(0).err())
                .contains("would not launch m5.large", "instance-category In [g]");
    }

    @ParameterizedTest
    @CsvSource({
        "al2@latest,         g5.xlarge, 1.33,   1, al2023@latest",
        "al2023@latest,      a1.large,  1.34,   1, does not run on a1",
        "al2023@latest,      m5.huge,   1.34,   1, no instance type",
        "windows2025@latest, m5.large,  1.34,   1, before Kubernetes 1.35",
        "al2023@latest,      m5.large,  latest, 2, write it like 1.34"
    })
    void saysWhyThereIsNoTemplate(String alias, String type, String version, int exit, String words) {
        Run run = render(MANIFESTS.replace("bottlerocket@v1.50.0", alias), type, version)
                .exits(exit);
        assertThat(run.err()).contains(words);
        assertThat(run.out()).isEmpty();
    }

    @Test
    void needsThePoolsClass() {
        assertThat(render(MANIFESTS.split("---")[1], "g5.xlarge", "1.34")
                        .exits(1)
                        .err())
                .contains("add it with -f");
    }

    private static String name(String type) {
        return render(MANIFESTS, type, "1.34")
                .exits(0)
                .json()
                .path("LaunchTemplateName")
                .asString();
    }

    private static Run render(String manifests, String type, String version) {
        return Run.withInput(manifests, "render", "-f", "-", "--instance-type", type, "--kubernetes-version", version);
    }
}
