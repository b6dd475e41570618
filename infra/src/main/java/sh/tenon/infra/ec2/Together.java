package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import sh.tenon.infra.SideBySide;

/** Calls with results, made side by side. */
final class Together {
    private final List<Runnable> calls = new ArrayList<>();

    /** The results in order. The first failure is thrown once all calls have ended. */
    static <T, R> List<R> map(List<T> items, Function<T, R> call) {
        var results = new AtomicReferenceArray<R>(items.size());
        SideBySide.each(
                IntStream.range(0, items.size()).boxed().toList(), i -> results.set(i, call.apply(items.get(i))));
        return IntStream.range(0, items.size()).mapToObj(results::get).toList();
    }

    /** After {@link #run}, the result gives what the call returned or throws what it threw. */
    <R> Supplier<R> add(Supplier<R> call) {
        var outcome = new AtomicReference<Supplier<R>>();
        calls.add(() -> {
            try {
                R result = call.get();
                outcome.set(() -> result);
            } catch (RuntimeException e) {
                outcome.set(() -> {
                    throw e;
                });
            }
        });
        return () -> requireNonNull(outcome.get(), "The call has not been run").get();
    }

    void run() {
        SideBySide.each(calls, Runnable::run);
    }
}
