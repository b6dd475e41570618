package sh.tenon.infra.manifest;

import tools.jackson.databind.JsonNode;

/** One object of a file, and the line it starts on. */
record Document(Source source, int line, JsonNode json) {
    String apiVersion() {
        return scalar(json.path("apiVersion"));
    }

    /** Empty for the core group. */
    String group() {
        return apiVersion().substring(0, Math.max(0, apiVersion().indexOf('/')));
    }

    String kind() {
        return scalar(json.path("kind"));
    }

    String name() {
        return scalar(json.path("metadata").path("name"));
    }

    String title() {
        return (kind() + " " + name()).strip();
    }

    String place() {
        return source.name() + ":" + line;
    }

    /** The object, reporting into a report of its own. */
    Field open() {
        return Field.root(json, new Report(this));
    }

    private static String scalar(JsonNode node) {
        return node.isValueNode() && !node.isNull() ? node.asString() : "";
    }
}
