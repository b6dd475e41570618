package sh.tenon.infra.manifest;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Owner;

/** The parts of {@code metadata} that every kind shares. */
final class Metadata {
    private Metadata() {}

    static String name(Field object) {
        Field metadata = object.get("metadata");
        String prefix = metadata.get("generateName").text("");
        return metadata.get("name").hasContent() || prefix.isEmpty()
                ? metadata.get("name").requiredText()
                : prefix.replaceFirst("-$", "");
    }

    static String namespace(Field object) {
        return object.get("metadata").get("namespace").text("default");
    }

    static String uid(Field object, String fallback) {
        return object.get("metadata").get("uid").text(fallback);
    }

    static long generation(Field object) {
        return object.get("metadata").get("generation").json().asLong(0);
    }

    static Map<String, String> labels(Field object) {
        return object.get("metadata").get("labels").textMap();
    }

    static Field annotations(Field object) {
        return object.get("metadata").get("annotations");
    }

    static Instant createdAt(Field object) {
        return requireNonNullElse(
                object.get("metadata").get("creationTimestamp").instant(), Instant.EPOCH);
    }

    static @Nullable Instant deletedAt(Field object) {
        return object.get("metadata").get("deletionTimestamp").instant();
    }

    static @Nullable Owner controller(Field object) {
        for (Field reference : object.get("metadata").get("ownerReferences").items()) {
            if (reference.get("controller").isTrue()) {
                return new Owner(
                        reference.get("kind").text(""), reference.get("name").text(""));
            }
        }
        return null;
    }
}
