package sh.tenon.cli.lab;

import java.util.function.Supplier;
import org.junit.jupiter.api.Assumptions;
import sh.tenon.lab.local.Tools;

/** Skips a test whose programs cannot be installed, except in CI, where that is a failure. */
public final class NeedsTools {
    private NeedsTools() {}

    public static <T> T orSkip(Supplier<T> start) {
        try {
            return start.get();
        } catch (Tools.Missing missing) {
            if (Boolean.parseBoolean(System.getenv("CI"))) {
                throw missing;
            }
            System.err.println("Skipped: " + missing.getMessage());
            return Assumptions.abort(missing.getMessage());
        }
    }
}
