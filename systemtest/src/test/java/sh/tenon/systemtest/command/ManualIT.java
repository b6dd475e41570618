package sh.tenon.systemtest.command;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestLab;
import sh.tenon.systemtest.lab.TestTools;
import sh.tenon.testkit.Manual;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;

/**
 * Runs every {@code sh} block of the manual as it is written, each page in one shell, with the lab's names in place of the
 * examples'. A block that needs a file or an object gets it here.
 */
@ExtendWith(SharedLab.class)
class ManualIT {
    /** {@code SamDeployIT} and {@code SmokeIT} run these, and this test is itself Maven's doing. */
    private static final String RUN_ELSEWHERE = "(sam|mvn|\\./verify|(\\./)?tenon smoke)\\b.*";

    private static final String MIGRATION = "docs/migration.md";
    private static final String GPUS = "docs/gpu.md";
    private static final String FREEING_NODES = "docs/lifecycle.md";
    private static final String UNINSTALLING = "docs/deploy.md";

    private final Map<String, String> names =
            new LinkedHashMap<>(Map.of("(?<![\\w-])(prod|my-cluster|CLUSTER)(?![\\w-])", "lab", " --follow", ""));

    @TempDir
    Path folder;

    @Test
    void fromConnectingToUninstalling(TestLab lab) throws IOException {
        lab.cluster()
                .apply(Samples.crd("Provisioner", "karpenter.sh", "v1alpha5")
                        + Samples.crd("AWSNodeTemplate", "karpenter.k8s.aws", "v1alpha1"));
        String node = OperatorCommands.startWeb(lab, OperatorCommands.STILL_POOL);
        String instance = lab.cluster().instanceId(node);
        String older = Manual.text("infra/src/test/resources/sh/tenon/infra/manifest/v1alpha5.yaml");
        lab.cluster().apply(older);
        Files.writeString(folder.resolve("provisioner.yaml"), older);
        for (String file : List.of("pool.yaml", "pools.yaml", "my-pools.yaml"))
            Files.writeString(folder.resolve(file), OperatorCommands.STILL_POOL);
        Files.writeString(folder.resolve("bigger-web.yaml"), Samples.deployment("web", 9, "1", "1Gi"));
        Files.copy(
                folder.resolve("bigger-web.yaml"),
                Files.createDirectory(folder.resolve("workloads")).resolve("web.yaml"));
        names.put("ip-10-[\\w.-]+", node);
        names.put("i-0123456789abcdef0", instance);
        names.put("(?<=sk=')[^']+", aRecordOf(lab, instance));

        try (ShellSession shell = session(lab)) {
            var printed = new LinkedHashMap<String, String>();
            for (String page : Manual.pages()) {
                if (!List.of(GPUS, MIGRATION, FREEING_NODES, UNINSTALLING).contains(page))
                    printed.put(page, shell.run(script(page)));
            }
            assertThat(printed.get("docs/audit.md"))
                    .as("the queries of the table find records")
                    .contains("\"kind\": \"LAUNCHED\"", aRecordOf(lab, instance), "{\"id\":");
            assertThat(printed.get("docs/convert.md")).contains("kind: NodePool", "kind: EC2NodeClass");

            lab.functions().pause(LabFunction.RECONCILER);
            lab.functions().pause(LabFunction.ROUTER);
            lab.cluster().kubectl("delete", "deployment", "web");
            shell.run(script(FREEING_NODES));
            assertThat(lab.cluster().nodes()).isEmpty();
            assertThat(lab.aws().instances()).isEmpty();
            lab.functions().resume(LabFunction.RECONCILER);
            lab.functions().resume(LabFunction.ROUTER);

            shell.run(script(UNINSTALLING));
            assertThat(tenon("status").exits(1).err()).contains("not connected");
        }
    }

    @Test
    void fromKarpenterAndBack(TestLab lab) throws IOException {
        tenon("connect", "--mode", "observe").exits(0);
        lab.cluster()
                .apply(Samples.crd("NodeClaim", "karpenter.sh", "v1")
                        + Samples.karpenter("kube-system", 0)
                        + OperatorCommands.STILL_POOL);
        Await.until(
                "a pass",
                () -> OperatorCommands.json("status").at("/lastPass/succeeded").asBoolean(false));
        names.put(
                "arn:aws:iam::\\S+",
                lab.aws()
                        .iam()
                        .getRole(request -> request.roleName("lab-node"))
                        .role()
                        .arn());

        try (ShellSession shell = session(lab)) {
            assertThat(shell.run(script(MIGRATION))).containsSubsequence("is Tenon's", "is Karpenter's");
        }
    }

    @Test
    void fromNoGpuToAGangJob(TestLab lab) throws IOException {
        names.put("my-node-role", "lab-node");
        names.put("--timeout=\\d+m", "--timeout=40s");
        names.put(
                "vol-0123456789abcdef0",
                lab.aws()
                        .ec2()
                        .createVolume(request ->
                                request.availabilityZone("us-east-1a").size(80))
                        .volumeId());
        try (ShellSession shell = session(lab)) {
            shell.run(script(GPUS));
        }

        assertThat(lab.aws().allInstances())
                .as("one node for four slices, and two for the job")
                .hasSize(3);
        assertThat(lab.aws().requests("CreateLaunchTemplate").toString())
                .contains(lab.aws()
                        .requests("DeleteSnapshot")
                        .get(0)
                        .parameters()
                        .path("SnapshotId")
                        .asString());
        lab.tickUntil("the nodes have gone", () -> lab.aws().instances().isEmpty());
    }

    private ShellSession session(TestLab lab) throws IOException {
        Path aws = TestTools.orSkip(TestTools::awsCli, Assumptions::abort).resolve("aws");
        return new ShellSession(folder, lab.environment(), aws, TestTools.orSkip(TestTools::jq, Assumptions::abort));
    }

    /** Without the blocks that start a lab, which {@code LabCommandIT} runs. */
    private String script(String page) {
        String script = Manual.blocks(page, "sh").stream()
                .filter(block -> !block.contains("tenon lab up"))
                .flatMap(block -> block.replace("\\\n", " ").lines())
                .filter(line -> !line.matches(RUN_ELSEWHERE))
                .collect(Collectors.joining("\n"));
        for (var name : names.entrySet()) script = script.replaceAll(name.getKey(), name.getValue());
        return script;
    }

    private static String aRecordOf(TestLab lab, String instance) {
        return lab.aws()
                .dynamo()
                .query(request -> request.tableName(lab.outputs().get("TableName"))
                        .keyConditionExpression("pk = :pk")
                        .expressionAttributeValues(
                                Map.of(":pk", AttributeValue.fromS("audit#lab#instance#" + instance))))
                .items()
                .get(0)
                .get("records")
                .ss()
                .get(0);
    }
}
