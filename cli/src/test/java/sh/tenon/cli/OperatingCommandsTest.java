package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.cli.option.Kubeconfig;
import sh.tenon.cli.option.TimeConverter;
import sh.tenon.cli.output.AuditFormats;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.ops.connect.Rbac;

/** What the operating commands do before they reach for a stack. */
class OperatingCommandsTest {
    private static final Instant NOW = Instant.parse("2026-03-10T12:00:00Z");

    @Test
    void printsTheSameObjectsEveryTimeWithNoSecretAndNoWildcard() {
        String printed = Run.tenon("connect", "prod", "--print").exits(0).out();
        assertThat(Run.tenon("connect", "--print").out()).isEqualTo(printed);
        assertThat(Yaml.parse(printed))
                .extracting(object -> object.path("kind").asString())
                .containsOnly(
                        "CustomResourceDefinition",
                        "ClusterRole",
                        "ClusterRoleBinding",
                        "Role",
                        "RoleBinding",
                        "ValidatingAdmissionPolicy",
                        "ValidatingAdmissionPolicyBinding",
                        "FlowSchema");
        assertThat(Rbac.grants())
                .noneMatch(grant -> grant.toString().matches(".*(\\*|secrets|configmaps).*"))
                .filteredOn(grant -> grant.resource().equals("deployments"))
                .extracting(Rbac.Grant::verb)
                .containsExactly("get");
        assertThat(printed).doesNotContain("tenon:surge");
        assertThat(Run.tenon("connect", "--print", "--allow-surge").out()).contains("tenon:surge");
    }

    @Test
    void theRouterMayOnlyDrain() {
        assertThat(Rbac.grants())
                .filteredOn(grant -> grant.group().equals(Rbac.ROUTER))
                .extracting(grant -> grant.verb() + " " + grant.resource())
                .containsExactlyInAnyOrder(
                        "get nodes", "list nodes", "patch nodes", "list pods", "delete pods", "create pods/eviction");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            connect --max-hourly-cost lots        | give dollars
            connect --print --mode observe        | holds no settings
            connect --no-webhook --rotate-secret  | needs the webhook
            connect a --cluster b --region x      | two clusters
            disconnect --deadline 5m              | needs --drain
            disconnect --drain --deadline soon    | give a duration
            disconnect --drain --purge            | give one
            audit --since yesterday               | write it like 2h
            audit --since 1h --until 2h           | is after --until
            audit --kind explosion                | launch-failed
            audit --follow -o html                | has no end
            explain pod a/b/c                     | not the name of a pod
            explain node ../secrets               | not the name of a node
            adopt a/b                             | not the name of a pool
            doctor --kubernetes-version next      | like 1.34
            connect --mode sleepy                 | not one of active, observe
            disconnect --drain                    | name the cluster
            disconnect --yes                      | needs --purge
            status --cluster --region x           | needs a name
            status --cluster a/b --region x       | not the name of an EKS cluster
            """)
    void refusesWrongUsageWithTheRemedy(String arguments, String says) {
        assertThat(Run.tenon(arguments.split(" ")).exits(2).err()).contains(says);
    }

    @ParameterizedTest
    @CsvSource({
        "2h, false, 2026-03-10T10:00:00Z",
        "1d12h, false, 2026-03-09T00:00:00Z",
        "7d, true, 2026-03-03T12:00:00Z",
        "2026-03-01, false, 2026-03-01T00:00:00Z",
        "2026-03-01, true, 2026-03-02T00:00:00Z",
        "2026-03-01 14:30, true, 2026-03-01T14:30:00Z",
        "2026-03-01T14:30:00+02:00, false, 2026-03-01T12:30:00Z"
    })
    void readsTimesAsPeopleTypeThem(String text, boolean end, Instant expected) {
        assertThat(TimeConverter.parse(text, NOW, end)).contains(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uFF1D1"})
    void csvKeepsAFormulaText(String summary) {
        assertThat(csv(summary)).containsPattern(",\"'[^\"]+\",");
    }

    @Test
    void csvQuotesTextAndLeavesNumbersAsNumbers() {
        assertThat(csv("say \"a,b\"")).contains(",\"say \"\"a,b\"\"\",").endsWith(",0,-0.250000\r\n");
    }

    @Test
    void takesTheClusterFromTheContextAndKnowsItThroughATunnel(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("config"), """
                current-context: work
                contexts: [{name: work, context: {cluster: "arn:aws:eks:eu-west-1:111122223333:cluster/prod"}}]
                clusters: [{name: "arn:aws:eks:eu-west-1:111122223333:cluster/prod", cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: Q0E=}}]
                """);
        Map<String, String> environment =
                Map.of("KUBECONFIG", folder.resolve("absent") + java.io.File.pathSeparator + file);
        var kubeconfig = Kubeconfig.read(environment, null);
        assertThat(kubeconfig.eksCluster()).contains(new Kubeconfig.EksCluster("prod", "eu-west-1", "111122223333"));
        assertThat(kubeconfig.reaches(new KubeApi.Endpoint("https://prod.example", "Q0E=")))
                .isTrue();
        assertThat(kubeconfig.reaches(new KubeApi.Endpoint("https://test.example", "b3RoZXI=")))
                .isFalse();
        assertThatThrownBy(() -> Kubeconfig.read(environment, "home")).hasMessageContaining("no context named home");
    }

    @ParameterizedTest
    @ValueSource(strings = {"# nothing yet\n", "\n", "---\n"})
    void aKubeconfigWithNothingInItNamesNoCluster(String text, @TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("config"), text);
        assertThat(Kubeconfig.read(Map.of("KUBECONFIG", file.toString()), null).eksCluster())
                .isEmpty();
    }

    private static String csv(String summary) {
        var text = new StringWriter();
        AuditFormats.csv(
                new PrintWriter(text),
                List.of(AuditRecord.about(List.of(), AuditRecord.Kind.WARNING, "t", summary)
                                .hourlyCostChange(-0.25)
                                .build())
                        .iterator());
        return text.toString();
    }
}
