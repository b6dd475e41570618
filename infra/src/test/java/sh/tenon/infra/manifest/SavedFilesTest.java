package sh.tenon.infra.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static sh.tenon.infra.manifest.ManifestSamples.CLASS;
import static sh.tenon.infra.manifest.ManifestSamples.POOL;
import static sh.tenon.infra.manifest.ManifestSamples.errors;
import static sh.tenon.infra.manifest.ManifestSamples.read;
import static sh.tenon.infra.manifest.ManifestSamples.warnings;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.infra.manifest.files.ManifestFiles;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.infra.manifest.yaml.Yaml;
import tools.jackson.databind.JsonNode;

class SavedFilesTest {
    private static final String CLEAN = POOL + "---\n" + CLASS + "  userData: |\n    echo caf\u00e9\n    echo done\n";

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
    void readsEveryEncoding(String name) {
        for (String mark : name.equals("UTF-8") ? List.of("", "\uFEFF") : List.of("\uFEFF")) {
            for (String lineEnd : List.of("\n", "\r\n", "\r")) {
                assertThat(read((mark + CLEAN.replace("\n", lineEnd)).getBytes(Charset.forName(name))))
                        .isEqualTo(read(CLEAN));
            }
        }
        assertThat(read(CLEAN).definitions().classes().get(0).userData()).isEqualTo("echo caf\u00e9\necho done\n");
    }

    @Test
    void passesOverCommentsEmptyDocumentsAndTheMarksOfJoinedFiles() {
        assertThat(read("---\n# nothing\n---\n\n---\n" + CLEAN.replace("---\n", "...\n--- # next\n\uFEFF")
                        + "---\n{}\n---\n"))
                .isEqualTo(read(CLEAN));
    }

    @Test
    void readsJsonListsAndWhatKubectlGetPrints() {
        List<JsonNode> objects = Yaml.parse(CLEAN);
        String items = objects.stream().map(JsonNode::toString).collect(Collectors.joining(",\n\t"));
        assertThat(read("{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [" + items + "]}"))
                .isEqualTo(read(CLEAN));
        assertThat(read("[" + items + "]")).isEqualTo(read(CLEAN));
        assertThat(read(objects.get(0) + "\n" + objects.get(1))).isEqualTo(read(CLEAN));
        assertThat(read(objects.get(0) + "\n---\n" + objects.get(1))).isEqualTo(read(CLEAN));
        assertThat(read(CLEAN.replace("  name: general\n", """
                          name: general
                          creationTimestamp: 2026-01-01T00:00:00Z
                          resourceVersion: "12"
                          annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"a": "${B}"}'}
                          managedFields: [{fieldsV1: {"f:spec": {.: {}}}}]
                        status: {nodes: 3, somethingNew: true}
                        """))).isEqualTo(read(CLEAN));
    }

    @Test
    void keepsTheSpellingOfUnquotedNumbers() {
        Manifests files = read(POOL.replace("\"", "") + "---\n" + CLASS + """
                  tags: {version: 1.30, on: yes, code: 0x1F}
                  capacityReservationSelectorTerms: [{ownerID: 012345678901, tags: {a: 1}}]
                  detailedMonitoring: Yes
                  kubelet: {maxPods: "20", serializeImagePulls: False, cgroupRoot: "no"}
                """);
        NodeClass nodeClass = files.definitions().classes().get(0);
        assertThat(files.definitions().pools().get(0).requirements().get(0).values())
                .containsExactly("4", "8");
        assertThat(nodeClass.tags()).isEqualTo(Map.of("version", "1.30", "on", "yes", "code", "0x1F"));
        assertThat(nodeClass.reservationTerms().get(0).owner()).isEqualTo("012345678901");
        assertThat(nodeClass.plain().detailedMonitoring()).isTrue();
        assertThat(nodeClass.kubelet().maxPods()).isEqualTo(20);
        assertThat(nodeClass.kubelet().otherFields())
                .isEqualTo(Map.of("serializeImagePulls", false, "cgroupRoot", "no"));
    }

    @Test
    void letsOwnKeysWinOverMergedOnesAndEarlierMergesOverLater() {
        assertThat(ManifestSamples.json("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b], \"<<\": 4}")
                        .path("c"))
                .isEqualTo(ManifestSamples.json("{x: 3, y: 1, z: 2, \"<<\": 4}"));
    }

    @Test
    void pointsIntoTheAnchorForAMergedValue() {
        assertThat(errors(read("x-shared: &shared\n  weight: 500\n" + POOL + "  <<: *shared\n")))
                .singleElement()
                .asString()
                .startsWith("<stdin>:2: error: NodePool general: spec.weight:");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            a: 1~  kind: x                  | :2: error: kind: is not valid YAML | indentation
            a:~<TAB>b: 1                    | :2: error: b:                      | use spaces
            a: "open~b: 1                   | :2: error                          | quotes, commas and brackets from line 1
            a: 1~b:2~c: 3                   | :2: error                          | space after the colon
            a: *gone                        | :1: error: a:                      | define &gone first
            a: &a [*a]                      | :1: error: a:                      | names no anchor that ends earlier
            a: {{ .Values.x }}              | :1: error: a:                      | unexpanded placeholder
            a: [${ZONE}]                    | :1: error: a:                      | ${ZONE} is an unexpanded placeholder
            a: {<<: 1}                      | :1: error                          | must be given a mapping
            {"a": 1,~"b" 2}                 | :2: error                          | is not valid JSON
            a:<NBSP>1~b: 2                  | :1: error                          | no-break space
            // note~{"a": 1}                | :1: error                          | is a comment
            <FENCE>yaml~a: 1                | :1: error                          | Markdown code fence
            just words                      | :1: error: kind:                   | no Kubernetes object
            apiVersion: v1~Kind: Pod        | :1: error: kind:                   | correct Kind
            apiVersion: v1~kind: A~kind: B  | :3: error: kind:                   | put a line of --- between
            """)
    void namesTheLineAndTheRemedyForBrokenText(String text, String place, String remedy) {
        assertThat(errors(read(text.replace('~', '\n')
                        .replace("<TAB>", "\t")
                        .replace("<NBSP>", "\u00A0")
                        .replace("<FENCE>", "```"))))
                .singleElement()
                .asString()
                .contains(place, remedy);
    }

    @Test
    void goesOnAfterABrokenDocument() {
        assertThat(errors(read("a: 1\n  b: 2\n---\nc: [\n---\n" + POOL + "  weight: 0\n")))
                .extracting(error -> error.split(":")[1])
                .containsExactly("2", "5", "16");
    }

    @Test
    void refusesTextInAnotherEncodingRatherThanGuess() {
        assertThat(errors(read(CLEAN.getBytes(StandardCharsets.UTF_16LE))))
                .singleElement()
                .asString()
                .contains("save the file as UTF-8");
        assertThat(errors(read("a: 1\nb: caf\u00e9\n".getBytes(StandardCharsets.ISO_8859_1))))
                .singleElement()
                .asString()
                .contains(":2:", "save the file as UTF-8");
        assertThat(errors(read("a: 1\nb: \u0001\n"))).singleElement().asString().contains(":2:", "U+0001");
    }

    @Test
    void refusesPastItsLimits() {
        String laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
                + IntStream.range(1, 12)
                        .mapToObj(n -> "a%d: &a%d [%s]\n".formatted(n, n, ("*a" + (n - 1) + ", ").repeat(9)))
                        .collect(Collectors.joining());
        String tower = "a0: &a0 []\n"
                + IntStream.range(1, 200)
                        .mapToObj(n -> "a%d: &a%d [*a%d]\n".formatted(n, n, n - 1))
                        .collect(Collectors.joining());
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return '#';
            }

            @Override
            public int read(byte[] into, int from, int length) {
                return length;
            }
        };
        assertThat(errors(read(laughs))).singleElement().asString().contains("limit of 1000000 values");
        for (String deep : List.of(tower, "[".repeat(100_000), "a: " + "{b: ".repeat(100_000))) {
            assertThat(errors(read(deep))).singleElement().asString().contains("limit of 100 levels");
        }
        assertThat(errors(ManifestFiles.read(List.of("-"), endless)))
                .singleElement()
                .asString()
                .contains("limit of 64 MiB");
    }

    @Test
    void readsADirectoryAndSkipsWhatIsNoManifest(@TempDir Path directory) throws IOException {
        Files.writeString(directory.resolve("pool.YML"), POOL);
        Files.writeString(
                Files.createDirectory(directory.resolve("nested")).resolve("class.json"),
                ManifestSamples.json(CLASS).toString());
        Files.writeString(Files.createDirectory(directory.resolve(".git")).resolve("broken.yaml"), "[");
        Files.writeString(directory.resolve("notes.txt"), "[");
        Files.writeString(directory.resolve("values.yaml"), "replicas: 3");
        Manifests files = ManifestFiles.read(
                List.of(directory.toString(), directory.resolve("pool.YML").toString()), InputStream.nullInputStream());
        assertThat(files.definitions()).isEqualTo(read(POOL + "---\n" + CLASS).definitions());
        assertThat(files.findings()).singleElement().asString().contains("values.yaml:1: warning");
    }

    @Test
    void namesEverySourceThatIsMissing(@TempDir Path directory) {
        assertThat(errors(ManifestFiles.read(
                        List.of(directory.toString(), directory + "/gone.yaml"), InputStream.nullInputStream())))
                .satisfiesExactly(
                        first -> assertThat(first).contains("holds no .yaml"),
                        second -> assertThat(second).contains("gone.yaml: error: no such file"));
    }

    @Test
    void letsTheLaterOfTwoObjectsCountAndSaysSo() {
        Manifests files = read(POOL + "---\n" + POOL + "  weight: 7\n---\n" + CLASS);
        assertThat(files.definitions().pools()).extracting(NodePool::weight).containsExactly(7);
        assertThat(warnings(files)).singleElement().asString().contains(":15:", "also defined at <stdin>:1");
    }
}
