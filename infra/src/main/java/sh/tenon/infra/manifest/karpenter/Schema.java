package sh.tenon.infra.manifest.karpenter;

import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Placeholders;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The one description of a custom resource's fields, from which come the checks, the suggestions and the CRD. */
public sealed interface Schema {
    String PRESERVE = "x-kubernetes-preserve-unknown-fields";

    /** Reports all that is wrong with a value that is set. {@code home} says where a stray field belongs, if anywhere. */
    void check(FieldCursor field, Function<String, Optional<String>> home);

    ObjectNode openApi();

    /** The value as an API server wants it, with numbers and booleans where they belong and quoted elsewhere. */
    JsonNode typed(JsonNode json);

    static Text text() {
        return new Text(null, "", Integer.MAX_VALUE, false);
    }

    static Text text(String pattern, String expected) {
        return new Text(Pattern.compile(pattern), expected, 1024, false);
    }

    static Choice oneOf(String... spellings) {
        return new Choice(List.of(spellings));
    }

    static Whole integer(int min, int max) {
        return new Whole(min, max);
    }

    static Whole atLeast(int min) {
        return new Whole(min, Integer.MAX_VALUE);
    }

    static Flag flag() {
        return new Flag();
    }

    static Items listOf(Schema item) {
        return new Items(item, Integer.MAX_VALUE);
    }

    static Items listOf(Schema item, int max) {
        return new Items(item, max);
    }

    static Entries mapOf(Schema value) {
        return new Entries(text(), value, Integer.MAX_VALUE);
    }

    static Fields object(Property... properties) {
        return new Fields(List.of(properties), false);
    }

    static Property field(String name, Schema schema, String description) {
        return new Property(name, schema, description, false);
    }

    static Property required(String name, Schema schema, String description) {
        return new Property(name, schema, description, true);
    }

    private static ObjectNode ofType(String type) {
        return JsonNodeFactory.instance.objectNode().put("type", type);
    }

    record Property(String name, Schema schema, String description, boolean required) {}

    /** Patterns are anchored, and keep to what both Java and the API server's RE2 understand. */
    record Text(@Nullable Pattern pattern, String expected, int longest, boolean orInteger) implements Schema {
        Text atMost(int characters) {
            return new Text(pattern, expected, characters, orInteger);
        }

        /** Lets the API server take an unquoted whole number too. */
        Text orUnquoted() {
            return new Text(pattern, expected, longest, true);
        }

        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            String text = field.text();
            if (text != null) check(field, text);
        }

        void check(FieldCursor field, String text) {
            if (text.length() > longest) {
                field.invalid(text, "at most " + longest + " characters long");
            } else if (pattern != null && !pattern.matcher(text).matches()) {
                field.invalid(text, expected);
            } else {
                (field.path().endsWith("userData") ? Placeholders.inScript(text) : Placeholders.in(text))
                        .ifPresent(
                                found -> field.warn(
                                        found
                                                + " looks like an unexpanded placeholder, and would be used as it stands; replace it, as with envsubst"));
            }
        }

        @Override
        public ObjectNode openApi() {
            ObjectNode schema = orInteger
                    ? JsonNodeFactory.instance.objectNode().put("x-kubernetes-int-or-string", true)
                    : ofType("string");
            if (pattern != null) schema.put("pattern", "^(" + pattern.pattern() + ")$");
            if (longest < Integer.MAX_VALUE) schema.put("maxLength", longest);
            return schema;
        }

        @Override
        public JsonNode typed(JsonNode json) {
            return json.isValueNode()
                    ? JsonNodeFactory.instance.stringNode(json.isNull() ? "" : json.asString())
                    : json;
        }
    }

    record Choice(List<String> spellings) implements Schema {
        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            field.oneOf("", spellings);
        }

        @Override
        public ObjectNode openApi() {
            ObjectNode schema = ofType("string");
            spellings.forEach(schema.putArray("enum")::add);
            return schema;
        }

        @Override
        public JsonNode typed(JsonNode json) {
            return text().typed(json);
        }
    }

    record Whole(int min, int max) implements Schema {
        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            field.integer(min, min, max);
        }

        @Override
        public ObjectNode openApi() {
            return ofType("integer").put("minimum", min).put("maximum", max);
        }

        @Override
        public JsonNode typed(JsonNode json) {
            Integer value = FieldCursor.live(json).integer();
            return value == null ? Placeholders.unquoted(json) : JsonNodeFactory.instance.numberNode(value.intValue());
        }
    }

    /** A whole number, or text that the reader judges. A number stays one, since older CRDs of Karpenter's take nothing else. */
    record WholeOrText() implements Schema {
        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            text().check(field, home);
        }

        @Override
        public ObjectNode openApi() {
            return text().orUnquoted().openApi();
        }

        @Override
        public JsonNode typed(JsonNode json) {
            return atLeast(0).typed(json);
        }
    }

    record Flag() implements Schema {
        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            field.bool();
        }

        @Override
        public ObjectNode openApi() {
            return ofType("boolean");
        }

        @Override
        public JsonNode typed(JsonNode json) {
            Boolean value = FieldCursor.live(json).bool();
            return value == null ? Placeholders.unquoted(json) : JsonNodeFactory.instance.booleanNode(value);
        }
    }

    record Items(Schema item, int max) implements Schema {
        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            List<FieldCursor> items = field.items();
            if (items.size() > max) field.error("has " + items.size() + " items; keep at most " + max);
            for (FieldCursor each : items) {
                if (each.isSet()) item.check(each, home);
                else each.error("is empty; fill it in, or remove its dash");
            }
        }

        @Override
        public ObjectNode openApi() {
            ObjectNode schema = ofType("array");
            if (max < Integer.MAX_VALUE) schema.put("maxItems", max);
            return schema.set("items", item.openApi());
        }

        @Override
        public JsonNode typed(JsonNode json) {
            if (!json.isArray()) return json;
            ArrayNode list = JsonNodeFactory.instance.arrayNode();
            json.forEach(each -> list.add(item.typed(each)));
            return list;
        }
    }

    /** A mapping whose keys the user chooses. */
    record Entries(Text key, Schema value, int max) implements Schema {
        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            Map<String, FieldCursor> entries = field.entries();
            if (entries.size() > max) field.error("has " + entries.size() + " entries; keep at most " + max);
            entries.forEach((name, entry) -> {
                key.check(entry, name);
                if (entry.isSet()) value.check(entry, home);
                else if (value instanceof Text text) text.check(entry, "");
            });
        }

        @Override
        public ObjectNode openApi() {
            ObjectNode schema = ofType("object");
            if (max < Integer.MAX_VALUE) schema.put("maxProperties", max);
            return schema.set("additionalProperties", value.openApi());
        }

        @Override
        public JsonNode typed(JsonNode json) {
            if (!json.isObject()) return json;
            ObjectNode mapping = JsonNodeFactory.instance.objectNode();
            json.properties().forEach(entry -> mapping.set(entry.getKey(), value.typed(entry.getValue())));
            return mapping;
        }
    }

    /**
     * A mapping with named fields. The CRD keeps fields that it does not know, so that they can be reported.
     *
     * @param open whether other fields are the reader's to judge
     */
    record Fields(List<Property> properties, boolean open) implements Schema {
        Fields withOthers() {
            return new Fields(properties, true);
        }

        List<String> names() {
            return properties.stream().map(Property::name).toList();
        }

        /** The path of the shallowest field of this name, lists aside. */
        Optional<String> pathOf(String name) {
            if (names().contains(name)) return Optional.of(name);
            return properties.stream()
                    .flatMap(property -> property.schema() instanceof Fields inner
                            ? inner.pathOf(name).map(path -> property.name() + "." + path).stream()
                            : Stream.<String>empty())
                    .min(Comparator.comparingInt(String::length));
        }

        @Override
        public void check(FieldCursor field, Function<String, Optional<String>> home) {
            List<String> names = names();
            var misspelt = new HashSet<String>();
            field.entries().forEach((name, entry) -> {
                if (open || names.contains(name)) return;
                Optional<String> meant = DidYouMean.nearest(name, names);
                meant.ifPresent(misspelt::add);
                entry.lenient()
                        .error("unknown field; "
                                + meant.map(word -> "did you mean " + word + "?")
                                        .or(() -> home.apply(name))
                                        .orElse("remove it, or use one of " + String.join(", ", names)));
            });
            if (!field.json().isObject()) return;
            for (Property property : properties) {
                FieldCursor entry = field.get(property.name());
                boolean empty = !entry.isSet() || (entry.json().isString() && !entry.hasContent());
                if (empty && property.required()) {
                    if (field.report().inCluster() || !misspelt.contains(property.name())) {
                        entry.error("is required; add it. " + property.description());
                    }
                } else if (!empty) {
                    property.schema().check(entry, home);
                }
            }
        }

        @Override
        public ObjectNode openApi() {
            ObjectNode schema = ofType("object").put(PRESERVE, true);
            for (Property property : properties) {
                if (property.required()) schema.withArrayProperty("required").add(property.name());
                ObjectNode inner = property.schema().openApi().put("description", property.description());
                schema.withObjectProperty("properties").set(property.name(), inner);
            }
            return schema;
        }

        /** In the order of the description, then the other fields, and without those that are null. */
        @Override
        public JsonNode typed(JsonNode json) {
            if (!json.isObject()) return json;
            ObjectNode mapping = JsonNodeFactory.instance.objectNode();
            for (Property property : properties) {
                if (json.hasNonNull(property.name()))
                    mapping.set(property.name(), property.schema().typed(json.path(property.name())));
            }
            for (var entry : json.properties()) {
                if (!entry.getValue().isNull()) mapping.putIfAbsent(entry.getKey(), entry.getValue());
            }
            return mapping;
        }
    }
}
