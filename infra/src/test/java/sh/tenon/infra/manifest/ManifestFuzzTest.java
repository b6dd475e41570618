package sh.tenon.infra.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.convert.Conversion;
import sh.tenon.infra.manifest.karpenter.KarpenterResourceReader;
import sh.tenon.infra.manifest.objects.PodReader;
import sh.tenon.infra.manifest.yaml.Finding;
import sh.tenon.infra.manifest.yaml.Yaml;
import sh.tenon.testkit.Damage;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Whatever the input, reading ends in a result or in findings with a place, and never in an exception. */
class ManifestFuzzTest {

    private static final List<String> FILES = Stream.of(
                    "every-field.yaml", "v1alpha5.yaml", "v1beta1.yaml", "auto-mode.yaml", "workloads.yaml")
            .map(ManifestSamples::resource)
            .toList();
    private static final List<JsonNode> ODD_VALUES =
            ManifestSamples.json("""
                    [null, "", " ", 0, -1, 1.5, 99999999999, 1e99, true, x, "${X}", "a\\nb", "%", "@", "1h", [], [null], [[]], [x], [{}], {}, {x: null}, {"": ""}, {x: {y: []}}]""").valueStream().toList();

    @Property(tries = 250)
    void survivesAnyValueInAnyPlace(@ForAll long seed) {
        var random = new Random(seed);
        List<JsonNode> objects = Yaml.parse(FILES.get(random.nextInt(FILES.size())));
        for (int change = random.nextInt(3); change >= 0; change--) replaceSomething(objects, random);
        readEveryWay(Yaml.write(objects).getBytes(UTF_8));
        for (JsonNode object : objects) {
            KarpenterResources definitions = KarpenterResourceReader.read(List.of(object), List.of());
            assertThat(definitions.pools().size()
                            + definitions.rejected().size()
                            + definitions.foreignPools().size())
                    .isOne();
            definitions = KarpenterResourceReader.read(List.of(), List.of(object));
            assertThat(definitions.classes().size() + definitions.rejected().size())
                    .isOne();
            assertThat(new PodReader().pod(object).spec().requests().get(Resources.PODS))
                    .isPositive();
        }
    }

    @Property(tries = 100)
    void survivesAnyDamageToTheBytes(@ForAll long seed) {
        byte[] marks = "\t\n\0 :-{}[]\"'&*!|>#%,?\\<".getBytes(UTF_8);

        var random = new Random(seed);
        String text = FILES.get(random.nextInt(FILES.size()));
        byte[] bytes = (random.nextInt(4) == 0 ? Yaml.parse(text).toString() : text).getBytes(UTF_8);
        for (int change = random.nextInt(4); change >= 0; change--) {
            bytes[random.nextInt(bytes.length)] =
                    random.nextInt(10) == 0 ? (byte) random.nextInt() : marks[random.nextInt(marks.length)];
        }
        readEveryWay(random.nextInt(5) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length)) : bytes);
    }

    @Property(tries = 200)
    void survivesAnyDamageToTheText(@ForAll("damaged") String text) {
        readEveryWay(text.getBytes(UTF_8));
    }

    @Provide
    Arbitrary<String> damaged() {
        return Damage.toText(FILES);
    }

    @Property
    void readsBackAnyTextThatItWrites(@ForAll("texts") String text) {
        ObjectNode object = JsonNodeFactory.instance.objectNode().put(text, text);
        object.putArray("in a list").add(text);
        assertThat(Yaml.parse(Yaml.write(List.of(object, object)))).containsExactly(object, object);
    }

    @Provide
    Arbitrary<String> texts() {
        return Arbitraries.of(
                        "a",
                        "0",
                        "1.5",
                        "no",
                        "null",
                        "~",
                        "<<",
                        " ",
                        "\n",
                        "\r",
                        "\t",
                        "---",
                        ": ",
                        "#",
                        "\"",
                        "\\",
                        "\u0085",
                        "\u2028",
                        "\uFEFF",
                        "\u0007",
                        "\uD83D\uDE00")
                .list()
                .ofMaxSize(5)
                .map(parts -> String.join("", parts));
    }

    private static void readEveryWay(byte[] bytes) {
        var findings = new ArrayList<Finding>();
        Conversion.Result converted;
        try {
            findings.addAll(ManifestSamples.read(bytes).findings());
            converted = Conversion.of(List.of("-"), new ByteArrayInputStream(bytes));
        } catch (RuntimeException e) {
            throw new AssertionError(new String(bytes, UTF_8), e);
        }
        findings.addAll(converted.findings());
        assertThat(findings)
                .allMatch(finding -> finding.line() > 0 && !finding.message().isBlank());
        assertThat(ManifestSamples.errors(ManifestSamples.read(Yaml.write(converted.objects()))))
                .as("what was converted, apart from the placeholders that it keeps")
                .allMatch(error -> error.contains("is an unexpanded placeholder"));
    }

    private static void replaceSomething(List<JsonNode> objects, Random random) {
        var places = new ArrayList<Consumer<JsonNode>>();
        objects.forEach(object -> collect(object, places));
        places.get(random.nextInt(places.size()))
                .accept(ODD_VALUES.get(random.nextInt(ODD_VALUES.size())).deepCopy());
    }

    private static void collect(JsonNode json, List<Consumer<JsonNode>> places) {
        if (json instanceof ObjectNode mapping)
            mapping.propertyNames().forEach(name -> places.add(value -> mapping.set(name, value)));
        if (json instanceof ArrayNode list)
            IntStream.range(0, list.size()).forEach(at -> places.add(value -> list.set(at, value)));
        json.forEach(child -> collect(child, places));
    }
}
