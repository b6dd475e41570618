package sh.tenon.infra.manifest.yaml;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.GoDuration;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.karpenter.Schema;
import sh.tenon.infra.manifest.yaml.Finding.Severity;
import tools.jackson.databind.JsonNode;

/**
 * Points at one field of a manifest or a live object, whether that field is set or not. For example, {@code
 * object.get("spec").get("weight").integer()} reads {@code spec.weight}.
 *
 * <p>Reading never throws. A value of the wrong form is reported with its path and line, and reads as unset, so one run
 * finds every error.
 */
public final class FieldCursor {
    private static final Pattern SIMPLE_KEY = Pattern.compile("[\\w-]+");
    private static final int MAX_QUOTE = 80;

    private final JsonNode json;
    private final @Nullable FieldCursor parent;
    private final @Nullable String key;
    private final int index;
    private final ValidationReport report;
    private final boolean lenient;

    private FieldCursor(
            JsonNode json,
            @Nullable FieldCursor parent,
            @Nullable String key,
            int index,
            ValidationReport report,
            boolean lenient) {
        this.json = json;
        this.parent = parent;
        this.key = key;
        this.index = index;
        this.report = report;
        this.lenient = lenient;
    }

    static FieldCursor root(JsonNode json, ValidationReport report) {
        return new FieldCursor(json, null, null, 0, report, false);
    }

    /** An object from an API server. */
    public static FieldCursor live(JsonNode json) {
        return root(json, new ValidationReport(null));
    }

    public static String quote(String text) {
        return '"' + shortened(text).replace("\n", "\\n") + '"';
    }

    static String shortened(String text) {
        return text.length() > MAX_QUOTE ? text.substring(0, MAX_QUOTE) + "..." : text;
    }

    public JsonNode json() {
        return json;
    }

    /** Empty for a list's item, and for the object itself. */
    public String key() {
        return requireNonNullElse(key, "");
    }

    public ValidationReport report() {
        return report;
    }

    /** In a cluster, errors in and under the result leave the object in use, and go to its status. */
    public FieldCursor lenient() {
        return new FieldCursor(json, parent, key, index, report, true);
    }

    /** The same place with another value, as for YAML held in an annotation. */
    public FieldCursor holding(JsonNode value) {
        return new FieldCursor(value, parent, key, index, report, lenient);
    }

    /** Null counts as unset, as it does for an API server. */
    public boolean isSet() {
        return !json.isMissingNode() && !json.isNull();
    }

    /** Whether it is set to something other than an empty text, list or mapping. */
    public boolean hasContent() {
        return isSet() && (json.isValueNode() ? !json.asString().isEmpty() : !json.isEmpty());
    }

    public FieldCursor get(String name) {
        if (!json.isObject() && isSet()) invalid("a mapping of keys to values");
        return new FieldCursor(json.path(name), this, name, 0, report, lenient);
    }

    public Map<String, FieldCursor> entries() {
        if (!json.isObject()) {
            if (isSet()) invalid("a mapping of keys to values");
            return Map.of();
        }
        var entries = new LinkedHashMap<String, FieldCursor>();
        for (var entry : json.properties()) {
            entries.put(entry.getKey(), new FieldCursor(entry.getValue(), this, entry.getKey(), 0, report, lenient));
        }
        return entries;
    }

    public List<FieldCursor> items() {
        if (!json.isArray()) {
            if (isSet()) invalid("a list, whose items each start with \"- \"");
            return List.of();
        }
        var items = new ArrayList<FieldCursor>(json.size());
        for (int at = 0; at < json.size(); at++)
            items.add(new FieldCursor(json.path(at), this, null, at, report, lenient));
        return items;
    }

    public <T> List<T> map(Function<FieldCursor, T> reader) {
        if (!isSet()) return List.of();
        var values = new ArrayList<T>();
        for (FieldCursor item : items()) values.add(reader.apply(item));
        return List.copyOf(values);
    }

    /** A number or a boolean reads as it was spelt. */
    public @Nullable String text() {
        if (!isSet()) return null;
        if (json.isValueNode()) return json.asString();
        invalid("a single value");
        return null;
    }

    /** Empty text counts as unset, as it does in Go. */
    public String text(String fallback) {
        String text = text();
        return text == null || text.isEmpty() ? fallback : text;
    }

    public @Nullable String textIfAny() {
        return hasContent() ? text() : null;
    }

    public String requiredText() {
        if (!hasContent() && !json.isContainer()) error("is required; add it");
        return text("");
    }

    public List<String> texts() {
        return map(item -> item.text(""));
    }

    /** Sorted by key. */
    public Map<String, String> textMap() {
        if (!isSet()) return Map.of();
        var texts = new TreeMap<String, String>();
        entries().forEach((name, value) -> texts.put(name, value.text("")));
        return Collections.unmodifiableMap(texts);
    }

    public @Nullable Integer integer() {
        if (json.isInt()) return json.intValue();
        String text = text();
        if (text == null) return null;
        Integer value = Scalars.integer(text);
        if (value == null) invalid("a whole number of at most nine digits, without leading zeros");
        return value;
    }

    public int integer(int fallback) {
        return requireNonNullElse(integer(), fallback);
    }

    /** Out of range, it is reported and reads as the fallback. */
    public int integer(int fallback, int min, int max) {
        int value = integer(fallback);
        if (!isSet() || (value >= min && value <= max)) return value;
        invalid(max == Integer.MAX_VALUE ? min + " or more" : "from " + min + " to " + max);
        return fallback;
    }

    public @Nullable Boolean bool() {
        String text = text();
        if (text == null) return null;
        Boolean value = Scalars.bool(text);
        if (value == null) invalid("true or false");
        return value;
    }

    public boolean isTrue() {
        return requireNonNullElse(bool(), false);
    }

    /** One of the spellings, or the fallback if it is unset or another. */
    public String oneOf(String fallback, List<String> spellings) {
        String text = text(fallback);
        if (text.equals(fallback) || spellings.contains(text)) return text;
        invalid("one of " + String.join(", ", spellings) + DidYouMean.hint(text, spellings));
        return fallback;
    }

    /** In the unit of {@link Resources}; 0 if unset. */
    public long quantity(String resource) {
        String text = text();
        if (text == null) return 0;
        try {
            return Quantity.parse(resource, text);
        } catch (IllegalArgumentException e) {
            invalid("a quantity of zero or more, such as 500m, 2 or 4Gi");
            return 0;
        }
    }

    /** By resource, zeros included. */
    public Map<String, Long> quantities() {
        if (!isSet()) return Map.of();
        var amounts = new TreeMap<String, Long>();
        entries().forEach((resource, amount) -> {
            if (amount.isSet()) amounts.put(resource, amount.quantity(resource));
        });
        return amounts;
    }

    public @Nullable Duration duration() {
        String text = text();
        if (text == null) return null;
        Optional<Duration> duration = GoDuration.parse(text);
        if (duration.isEmpty()) invalid("a duration in h, m and s, such as 90s or 168h, of at most 292 years");
        return duration.orElse(null);
    }

    public @Nullable Instant instant() {
        String text = textIfAny();
        if (text == null) return null;
        try {
            return OffsetDateTime.parse(text).toInstant();
        } catch (DateTimeParseException e) {
            invalid("a time such as 2026-01-31T12:00:00Z");
            return null;
        }
    }

    /** In files, warns of every key but these, for objects that have no {@link Schema}. */
    public void expectOnly(List<String> known) {
        if (report.inCluster() || !json.isObject()) return;
        for (String name : json.propertyNames()) {
            if (!known.contains(name))
                get(name).warn("is no field that Tenon knows here, and is ignored" + DidYouMean.hint(name, known));
        }
    }

    /** Reports that the value is not what it should be, or is a placeholder that stands for it. */
    public void invalid(String expected) {
        if (json.isContainer() || !isSet()) {
            error("is " + (json.isArray() ? "a list" : json.isObject() ? "a mapping" : "empty") + "; it must be "
                    + expected);
        } else {
            invalid(json.asString(), expected);
        }
    }

    public void invalid(String text, String expected) {
        error(Placeholders.in(text)
                .map(found -> found + " " + Placeholders.UNEXPANDED + "; replace it, as with envsubst, so that this is "
                        + expected)
                .orElse(quote(text) + " is not valid; it must be " + expected));
    }

    public void error(String message) {
        report.countProblem();
        if (lenient && report.inCluster()) report.ignore(this, message);
        else report.add(Severity.ERROR, this, message);
    }

    public void warn(String message) {
        report.add(Severity.WARNING, this, message);
    }

    /** The field is legal and has no effect: a warning in files, and an entry in the status in a cluster. */
    public void ignored(String message) {
        report.ignore(this, message);
        warn(message);
    }

    public String path() {
        if (parent == null) return "";
        String above = parent.path();
        if (key == null) return above + "[" + index + "]";
        if (!SIMPLE_KEY.matcher(key).matches()) return above + "[" + quote(key) + "]";
        return above.isEmpty() ? key : above + "." + key;
    }

    /** That of the nearest enclosing field that the file has. */
    public int line(Document document) {
        if (parent == null) return document.line();
        int line = key == null
                ? document.source().lineOf(parent.json, index)
                : document.source().lineOf(parent.json, key);
        return line > 0 ? line : parent.line(document);
    }
}
