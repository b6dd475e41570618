package sh.tenon.systemtest.command;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.systemtest.lab.SharedLab.tenon;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import sh.tenon.cli.Run;
import sh.tenon.lab.local.lambda.LabFunction;
import sh.tenon.lab.local.support.Await;
import sh.tenon.systemtest.lab.Samples;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.TestCluster;
import sh.tenon.systemtest.lab.TestLab;
import tools.jackson.databind.JsonNode;

@ExtendWith(SharedLab.class)
class DoctorIT {
    @Test
    void passesAHealthySetUpAndNamesEachThingThatIsThenBroken(TestLab lab) {
        TestCluster cluster = lab.cluster();
        cluster.apply(Samples.nodeClass("default") + Samples.pool("default", List.of("spot"), "", ""));
        lab.functions().invoke(LabFunction.CATALOG, "{}");
        lab.tick();
        Await.until(
                "a pass",
                () -> OperatorCommands.json("status").at("/lastPass/succeeded").asBoolean(false));
        assertThat(OperatorCommands.texts(
                        OperatorCommands.json("doctor", "--kubernetes-version", "1.34")
                                .path("checks"),
                        "status"))
                .hasSize(19)
                .containsOnly("ok");

        lab.functions().pause(LabFunction.RECONCILER);
        cluster.kubectl(
                "patch",
                "clusterrole",
                "tenon:reconciler",
                "--type=json",
                "-p",
                "[{\"op\": \"remove\", \"path\": \"/rules/2\"}]");
        cluster.kubectl("annotate", "crd", "nodepools.karpenter.sh", "--overwrite", "tenon.sh/digest=older");
        lab.aws()
                .eks()
                .deleteAccessEntry(request ->
                        request.clusterName("lab").principalArn(lab.outputs().get("RouterRoleArn")));
        lab.aws().spotRole(false);
        lab.aws()
                .sqs()
                .sendMessage(request -> request.queueUrl(lab.outputs().get("EventDeadLettersUrl"))
                        .messageBody("{}"));
        lab.aws().fail("CreateFleet", "UnauthorizedOperation", -1);
        cluster.apply(Samples.nodeClass("lost")
                        .replace(
                                "subnetSelectorTerms: [{tags: {karpenter.sh/discovery: lab",
                                "subnetSelectorTerms: [{tags: {karpenter.sh/discovery: typo")
                + Samples.nodeClass("old").replace("al2023@", "al2@")
                + Samples.pool("orphan", "").replace("name: default}", "name: missing}") + """
                ---
                apiVersion: admissionregistration.k8s.io/v1
                kind: ValidatingWebhookConfiguration
                metadata: {name: policy}
                webhooks:
                  - name: pods.example.com
                    sideEffects: None
                    admissionReviewVersions: [v1]
                    clientConfig: {service: {namespace: default, name: policy}}
                    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
                """);
        lab.functions().webhookReachable(false);

        Run broken =
                tenon("doctor", "--kubernetes-version", "1.35", "-o", "json").exits(1);
        Map<String, String> failures = failures(broken);
        Map.of(
                        "rbac", List.of("may not patch nodes/status, patch pods/status", "tenon connect lab"),
                        "crds", List.of("nodepools.karpenter.sh", "tenon connect lab"),
                        "access-entries", List.of("has no access entry", "tenon connect lab"),
                        "webhook", List.of("cannot call it", "API Gateway"),
                        "dead-letters", List.of("1 message", "receive-message"),
                        "classes", List.of("class lost", "subnetSelectorTerms"),
                        "blocking-webhooks", List.of("pods.example.com", "failurePolicy"),
                        "launch", List.of("UnauthorizedOperation", "decode-authorization-message"),
                        "upgrade", List.of("class old", "alias"))
                .forEach((check, words) -> assertThat(failures.get(check))
                        .as(check + " in " + broken.out())
                        .contains(words));
        assertThat(failures.get("pools")).contains("class missing");
        assertThat(broken.json().path("checks"))
                .filteredOn(check -> check.path("check").asString().equals("spot-role"))
                .singleElement()
                .asString()
                .contains("\"warn\"", "AWSServiceRoleForEC2Spot", "create-service-linked-role");
        assertThat(broken.out()).doesNotContainPattern("[0-9a-f]{64}");
        assertThat(cluster.kubectl("get", "validatingwebhookconfigurations")).doesNotContain("doctor");

        lab.functions().webhookReachable(true);
        tenon("connect").exits(0);
        assertThat(failures(tenon("doctor", "-o", "json")))
                .containsKey("classes")
                .doesNotContainKeys("rbac", "crds", "access-entries", "webhook");
    }

    @Test
    void poolsThatWentWithTheirCrdAreNamedUntilTheyAreAppliedAgain(TestLab lab) {
        OperatorCommands.startWeb(lab, OperatorCommands.STILL_POOL);
        lab.functions().pause(LabFunction.RECONCILER);
        Instant launched = Instant.now();
        // A CRD's age is kept in whole seconds.
        Await.until("a later second", () -> Instant.now().isAfter(launched.plusSeconds(1)));
        String finalizers = "{\"metadata\": {\"finalizers\": [%s]}}";
        lab.cluster()
                .kubectl(
                        "patch",
                        "nodepool",
                        "default",
                        "--type=merge",
                        "-p",
                        finalizers.formatted("\"example.com/hold\""));
        lab.cluster().kubectl("delete", "crd", "nodepools.karpenter.sh", "--wait=false");
        assertThat(failures(tenon("doctor", "-o", "json")).get("crds")).contains("is being deleted", "finalizers");
        lab.cluster().kubectl("patch", "nodepool", "default", "--type=merge", "-p", finalizers.formatted(""));
        Await.until("the CRD to go", () -> !lab.cluster().kubectl("get", "crds").contains("nodepools"));
        assertThat(failures(tenon("doctor", "-o", "json")).get("crds"))
                .contains("tenon connect lab", "Apply the pools", "nodes stay");

        assertThat(tenon("connect").exits(0).err())
                .contains("default vanished with its CRD", "apply the pool again", "nodes stay");
        assertThat(failures(tenon("doctor", "-o", "json")).get("pools")).contains("default vanished with its CRD");

        lab.cluster().apply(OperatorCommands.STILL_POOL);
        assertThat(failures(tenon("doctor", "-o", "json"))).doesNotContainKeys("crds", "pools");
    }

    private static Map<String, String> failures(Run doctor) {
        return doctor.json()
                .path("checks")
                .valueStream()
                .filter(check -> check.path("status").asString().equals("fail"))
                .collect(Collectors.toMap(check -> check.path("check").asString(), JsonNode::toString, String::concat));
    }
}
