package sh.tenon.infra.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.state.AuditRecord;

/** Makes a record of any stored kind with every field set, or with every field that may be null left so. */
final class StoredItemSamples {
    private StoredItemSamples() {}

    static String storedName(Class<?> kind) {
        return kind == AuditRecord.class ? "AuditRecord" : ItemRows.kindOf(kind);
    }

    static List<Class<?>> kinds() {
        return Stream.<Class<?>>concat(
                        ItemRows.KINDS.values().stream().sorted(Comparator.comparing(Class::getSimpleName)),
                        Stream.of(AuditRecord.class))
                .toList();
    }

    /** The names of the constants that each field can hold, by the field's path. */
    static Map<String, List<String>> constants() {
        var found = new TreeMap<String, List<String>>();
        kinds().forEach(kind -> collect(kind, storedName(kind), found));
        return found;
    }

    private static void collect(Type type, String path, Map<String, List<String>> found) {
        if (type instanceof ParameterizedType generic) {
            Stream.of(generic.getActualTypeArguments()).forEach(argument -> collect(argument, path, found));
        } else if (type instanceof Class<?> plain && plain.isEnum()) {
            found.put(
                    path,
                    Stream.of(plain.getEnumConstants())
                            .map(constant -> ((Enum<?>) constant).name())
                            .toList());
        } else if (type instanceof Class<?> plain && plain.isRecord()) {
            Stream.of(plain.getRecordComponents())
                    .forEach(part -> collect(part.getGenericType(), path + "." + part.getName(), found));
        }
    }

    static Object of(Type type, String name, boolean full) {
        if (type instanceof ParameterizedType generic) {
            Type[] arguments = generic.getActualTypeArguments();
            Object first = of(arguments[0], name, full);
            if (generic.getRawType() == Map.class) return Map.of(first, of(arguments[1], name, full));
            return generic.getRawType() == Set.class ? Set.of(first) : List.of(first);
        }
        Class<?> plain = (Class<?>) type;
        if (plain == String.class) return name;
        if (plain == int.class || plain == Integer.class) return name.length();
        if (plain == long.class || plain == Long.class) return (1L << 40) + name.length();
        if (plain == double.class || plain == Double.class) return name.length() + 0.125;
        if (plain == boolean.class || plain == Boolean.class) return true;
        if (plain == Instant.class)
            return Instant.parse("2026-03-01T00:00:00.123456789Z").plusSeconds(name.length());
        if (plain == Duration.class) return Duration.ofMinutes(name.length());
        if (plain.isEnum()) return plain.getEnumConstants()[0];
        assertThat(plain.isRecord())
                .as("%s in %s is a type that can be stored", plain, name)
                .isTrue();
        RecordComponent[] components = plain.getRecordComponents();
        Object[] values = Stream.of(components)
                .map(part -> !full && part.getAnnotatedType().isAnnotationPresent(Nullable.class)
                        ? null
                        : of(part.getGenericType(), part.getName(), full))
                .toArray();
        try {
            return plain.getDeclaredConstructor(
                            Stream.of(components).map(RecordComponent::getType).toArray(Class<?>[]::new))
                    .newInstance(values);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(plain.getName(), e);
        }
    }
}
