package sh.tenon.infra.ec2;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.Supplier;

/** Runs blocking calls side by side. No thread outlives {@link #close}, so none is frozen with the function. */
final class Together implements AutoCloseable {
    private static final int WIDTH = 10;

    private final ExecutorService threads = Executors.newFixedThreadPool(WIDTH);
    private final List<CompletableFuture<?>> started = new ArrayList<>();

    /** The results in order. The first failure is thrown once all calls have ended. */
    static <T, R> List<R> map(List<T> items, Function<T, R> call) {
        if (items.size() <= 1) return items.stream().map(call).toList();
        try (var together = new Together()) {
            List<Supplier<R>> results = items.stream()
                    .map(item -> together.start(() -> call.apply(item)))
                    .toList();
            return results.stream().map(Supplier::get).toList();
        }
    }

    /** The result waits for the call, and throws what it threw. */
    <R> Supplier<R> start(Supplier<R> call) {
        CompletableFuture<R> future = CompletableFuture.supplyAsync(call, threads);
        started.add(future);
        return () -> {
            try {
                return future.join();
            } catch (CompletionException e) {
                throw e.getCause() instanceof RuntimeException cause ? cause : e;
            }
        };
    }

    @Override
    public void close() {
        started.forEach(future -> future.handle((result, failure) -> true).join());
        threads.shutdown();
    }
}
