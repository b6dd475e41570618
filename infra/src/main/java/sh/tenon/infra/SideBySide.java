package sh.tenon.infra;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import sh.tenon.core.port.PortFailure;

/** Makes one call for each of many objects, a bounded number at a time. */
public final class SideBySide {
    private static final int WIDTH = 16;

    private SideBySide() {}

    /**
     * One call's failure does not hold up the others, and is thrown once they are done. Once the server has proved
     * unreachable no more are started, since each would wait out its timeout.
     */
    public static <T> void each(List<T> items, Consumer<T> call) {
        if (items.size() <= 1) {
            items.forEach(call);
            return;
        }
        var unreachable = new AtomicBoolean();
        ExecutorService threads = Executors.newFixedThreadPool(Math.min(WIDTH, items.size()));
        try {
            var calls = new ArrayList<Future<?>>();
            for (T item : items) calls.add(threads.submit(() -> attempt(item, call, unreachable)));
            RuntimeException first = null;
            for (Future<?> pending : calls) {
                try {
                    pending.get();
                } catch (ExecutionException e) {
                    if (first == null)
                        first = e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
                }
            }
            if (first != null) throw first;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new PortFailure(PortFailure.Kind.UNREACHABLE, "interrupted", e);
        } finally {
            threads.shutdownNow();
        }
    }

    private static <T> void attempt(T item, Consumer<T> call, AtomicBoolean unreachable) {
        if (unreachable.get()) return;
        try {
            call.accept(item);
        } catch (PortFailure e) {
            if (e.kind() == PortFailure.Kind.UNREACHABLE) unreachable.set(true);
            throw e;
        }
    }
}
