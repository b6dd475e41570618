package sh.tenon.infra.manifest.objects;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.Owner;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** Reads the parts of {@code metadata} that every kind has: name, uid, labels, annotations and timestamps. */
public final class Metadata {
    private Metadata() {}

    public static String name(FieldCursor object) {
        FieldCursor metadata = object.get("metadata");
        String prefix = metadata.get("generateName").text("");
        return metadata.get("name").hasContent() || prefix.isEmpty()
                ? metadata.get("name").requiredText()
                : prefix.replaceFirst("-$", "");
    }

    public static String namespace(FieldCursor object) {
        return object.get("metadata").get("namespace").text("default");
    }

    public static String uid(FieldCursor object, String fallback) {
        return object.get("metadata").get("uid").text(fallback);
    }

    public static long generation(FieldCursor object) {
        return object.get("metadata").get("generation").json().asLong(0);
    }

    public static Map<String, String> labels(FieldCursor object) {
        return object.get("metadata").get("labels").textMap();
    }

    public static FieldCursor annotations(FieldCursor object) {
        return object.get("metadata").get("annotations");
    }

    public static Instant createdAt(FieldCursor object) {
        return requireNonNullElse(
                object.get("metadata").get("creationTimestamp").instant(), Instant.EPOCH);
    }

    public static @Nullable Instant deletedAt(FieldCursor object) {
        return object.get("metadata").get("deletionTimestamp").instant();
    }

    public static @Nullable Owner controller(FieldCursor object) {
        for (FieldCursor reference :
                object.get("metadata").get("ownerReferences").items()) {
            if (reference.get("controller").isTrue()) {
                return new Owner(
                        reference.get("kind").text(""), reference.get("name").text(""));
            }
        }
        return null;
    }
}
