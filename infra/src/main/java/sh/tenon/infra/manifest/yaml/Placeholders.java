package sh.tenon.infra.manifest.yaml;

import static java.util.Objects.requireNonNullElse;

import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.util.RawValue;

/**
 * Finds the placeholders that a template leaves in a manifest when nobody expands it, such as
 * <code>${CLUSTER_NAME}</code>. It knows the forms of shells, Terraform and Helm.
 */
public final class Placeholders {
    /** In the message of every error that filling in a placeholder would cure. */
    public static final String UNEXPANDED = "is an unexpanded placeholder";

    private static final Pattern ANY = Pattern.compile(
            "\\$\\{[^{}\\n]{1,80}}|\\$[A-Z][A-Z0-9_]{1,80}|<<?[A-Z][A-Z0-9_-]{1,80}>>?|\\{\\{[^\\n]{1,80}?}}");
    private static final Pattern BRACED = Pattern.compile("(?<![$\\\\])\\$\\{([A-Z][A-Z0-9_]{1,80})}");
    private static final Pattern ASSIGNED =
            Pattern.compile("\\b([A-Z][A-Z0-9_]{1,80})=|\\b(?:for|read(?: -r)?) ([A-Z][A-Z0-9_]{1,80})");
    private static final Set<String> FROM_THE_SHELL =
            Set.of("HOME", "HOSTNAME", "PATH", "PWD", "RANDOM", "USER", "LINENO", "SECONDS");

    private Placeholders() {}

    public static Optional<String> in(String text) {
        return ANY.matcher(text).results().map(MatchResult::group).findFirst();
    }

    /** A script has variables of its own, so only one that it never sets counts. */
    public static Optional<String> inScript(String script) {
        var known = new HashSet<>(FROM_THE_SHELL);
        ASSIGNED.matcher(script)
                .results()
                .forEach(match -> known.add(requireNonNullElse(match.group(1), match.group(2))));
        return BRACED.matcher(script)
                .results()
                .filter(match -> !known.contains(match.group(1)))
                .map(MatchResult::group)
                .findFirst();
    }

    /** A placeholder for a number or a boolean is written without quotes, or its value would be text. Anything else is left as it is. */
    public static JsonNode unquoted(JsonNode value) {
        return value.isString() && value.asString().matches("\\$\\{\\w+}|\\$\\w+")
                ? JsonNodeFactory.instance.rawValueNode(new RawValue(value.asString()))
                : value;
    }
}
