package sh.tenon.infra.manifest.karpenter;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeSet;
import sh.tenon.core.GoDuration;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Scalars;

/** Checks the kubelet settings that Tenon only passes on against the types that the kubelet gives them. A kubelet that is given a value of another type does not start. */
final class KubeletFields {
    private static final Properties KINDS = load();

    private KubeletFields() {}

    static boolean includes(String name) {
        return KINDS.containsKey(name);
    }

    static void check(String name, FieldCursor field) {
        Object value = Scalars.plain(field.json());
        switch (KINDS.getProperty(name, "")) {
            case "boolean" -> expect(field, value instanceof Boolean, "true or false, without quotes");
            case "integer" -> expect(field, field.json().isIntegralNumber(), "a whole number, without quotes");
            case "number" -> expect(field, value instanceof Number, "a number, without quotes");
            case "string" -> expect(field, value instanceof String, "text; put it in quotes");
            case "duration" ->
                expect(
                        field,
                        value instanceof String text && GoDuration.parse(text).isPresent(),
                        "a duration such as 90s or 2m");
            case "list" -> expect(field, value instanceof List, "a list");
            case "strings" ->
                expect(
                        field,
                        value instanceof List<?> items && items.stream().allMatch(String.class::isInstance),
                        "a list of texts");
            case "mapping" -> expect(field, value instanceof Map, "a mapping");
            case "string-map" ->
                expect(
                        field,
                        holds(value, String.class),
                        "a mapping whose values are texts, with numbers and booleans in quotes");
            case "boolean-map" ->
                expect(field, holds(value, Boolean.class), "a mapping whose values are true or false, without quotes");
            case "" ->
                field.ignored("is no kubelet setting that Tenon knows, and is passed on unchecked"
                        + DidYouMean.hint(name, new TreeSet<>(KINDS.stringPropertyNames())));
            default -> {
                List<String> words = List.of(KINDS.getProperty(name, "").split("\\|"));
                expect(
                        field,
                        value instanceof String text && (text.isEmpty() || words.contains(text)),
                        "one of " + String.join(", ", words));
            }
        }
    }

    private static boolean holds(Object value, Class<?> type) {
        return value instanceof Map<?, ?> entries && entries.values().stream().allMatch(type::isInstance);
    }

    private static void expect(FieldCursor field, boolean fits, String expected) {
        if (!fits) field.invalid(expected);
    }

    private static Properties load() {
        var kinds = new Properties();
        try (InputStream in = requireNonNull(KubeletFields.class.getResourceAsStream("kubelet-fields.properties"))) {
            kinds.load(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return kinds;
    }
}
