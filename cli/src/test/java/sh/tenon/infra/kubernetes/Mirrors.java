package sh.tenon.infra.kubernetes;

import java.util.List;
import java.util.function.Supplier;

/** Opens {@link Mirror} to the tests in this module, which has a real API server. */
public final class Mirrors {
    private Mirrors() {}

    /** Reads the names in a collection as if it were a large one. */
    public static Supplier<List<String>> catchingUp(KubeApi api, String path) {
        return new Mirror<>(api, path, object -> object.at("/metadata/name").asString(), 0)::read;
    }
}
