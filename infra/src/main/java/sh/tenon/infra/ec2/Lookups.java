package sh.tenon.infra.ec2;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import sh.tenon.core.Digest;
import sh.tenon.core.port.LookupCache;
import tools.jackson.core.JacksonException;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Keeps typed answers in a {@link LookupCache}, as JSON under a digest of their question. */
record Lookups(LookupCache cache) {
    /** Strict, so that an answer which another release saved in another shape is looked up again. */
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(MapperFeature.INFER_RECORD_GETTERS_FROM_COMPONENTS_ONLY)
            .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
            .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
            .build();

    /** A kind of look-up. Its name starts the keys of its answers. */
    record Kind<T>(String name, TypeReference<T> type) {}

    /** @param question all that the answer depends on */
    <T> T get(Kind<T> kind, List<?> question, Supplier<T> lookUp) {
        return find(kind, question, () -> Optional.of(lookUp.get())).orElseThrow();
    }

    <T> Optional<T> find(Kind<T> kind, List<?> question, Supplier<Optional<T>> lookUp) {
        String key = key(kind, question);
        Supplier<Optional<T>> read = () -> cache.get(key, () -> lookUp.get().map(JSON::writeValueAsString))
                .map(json -> JSON.readValue(json, kind.type()));
        try {
            return read.get();
        } catch (JacksonException otherShape) {
            cache.forget(key);
            return read.get();
        }
    }

    /** As {@link #get}, but with this answer until a refresh has brought a real one. */
    <T> T getAssuming(T answer, Kind<T> kind, List<?> question, Supplier<T> lookUp) {
        cache.assume(key(kind, question), JSON.writeValueAsString(answer));
        return get(kind, question, lookUp);
    }

    void forget(Kind<?> kind) {
        cache.forget(kind.name() + "#");
    }

    private static String key(Kind<?> kind, List<?> question) {
        return kind.name() + "#" + Digest.of(JSON.writeValueAsString(question), 12);
    }
}
