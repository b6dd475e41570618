package sh.tenon.infra.userdata;

import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.dataformat.toml.TomlMapper;

/** TOML in and out. Jackson writes every key with its whole path, which wastes user data's 16 KB, so this writes tables. */
final class Toml {

    private static final TomlMapper READER = new TomlMapper();
    private static final Pattern BARE_KEY = Pattern.compile("[A-Za-z0-9_-]+");

    private Toml() {}

    static ObjectNode read(String text) {
        try {
            return text.isEmpty() ? READER.createObjectNode() : (ObjectNode) READER.readTree(text);

        } catch (JacksonException e) {
            TokenStreamLocation at = e.getLocation();
            throw new IllegalArgumentException(
                    "Bottlerocket's user data must be TOML, and this is not%s: %s; correct it, or move a script into a bootstrap container"
                            .formatted(at == null ? "" : " at its line " + at.getLineNr(), e.getOriginalMessage()),
                    e);
        }
    }

    static String write(ObjectNode root) {
        var text = new StringBuilder();
        table("", root, text);
        return text.toString().stripLeading();
    }

    private static void table(String path, JsonNode table, StringBuilder text) {
        List<Map.Entry<String, JsonNode>> values = table.propertyStream()
                .filter(entry -> !entry.getValue().isObject())
                .toList();
        if (!path.isEmpty() && (table.isEmpty() || !values.isEmpty()))
            text.append("\n[").append(path).append("]\n");
        values.forEach(entry -> text.append(pair(entry)).append('\n'));
        table.forEachEntry((name, value) -> {
            if (value.isObject()) table((path.isEmpty() ? "" : path + ".") + key(name), value, text);
        });
    }

    private static String pair(Map.Entry<String, JsonNode> entry) {
        return key(entry.getKey()) + " = " + inline(entry.getValue());
    }

    private static String inline(JsonNode value) {
        if (value.isArray()) return value.valueStream().map(Toml::inline).collect(Collectors.joining(", ", "[", "]"));
        if (value.isObject())
            return value.propertyStream().map(Toml::pair).collect(Collectors.joining(", ", "{ ", " }"));
        if (value.isFloatingPointNumber())
            return Double.toString(value.numberValue().doubleValue())
                    .replace("Infinity", "inf")
                    .replace("NaN", "nan");
        return value.isString() ? quoted(value.asString()) : value.toString();
    }

    private static String key(String name) {
        return BARE_KEY.matcher(name).matches() ? name : quoted(name);
    }

    private static String quoted(String text) {
        var quoted = new StringBuilder("\"");
        text.chars().forEach(c -> {
            if (c == '"' || c == '\\') quoted.append('\\').append((char) c);
            else if (c == '\n') quoted.append("\\n");
            else if (Character.isISOControl(c)) quoted.append("\\u%04X".formatted(c));
            else quoted.append((char) c);
        });
        return quoted.append('"').toString();
    }
}
