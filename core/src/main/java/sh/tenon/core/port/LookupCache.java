package sh.tenon.core.port;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The answers of a cloud provider's look-ups. One that is known is given at once, however old it is. A pass restores the answers from the
 * table when it begins, and refreshes and stores them when its urgent work is done. Threads may share it.
 */
public final class LookupCache {
    private final Map<String, String> answers = new ConcurrentHashMap<>();

    /** How to repeat each look-up that has been wanted since the answers were restored. */
    private final Map<String, Supplier<Optional<String>>> wanted = new ConcurrentSkipListMap<>();

    private final Set<String> fresh = ConcurrentHashMap.newKeySet();
    private final Map<String, Object> locks = new ConcurrentHashMap<>();

    public void restore(Map<String, String> saved) {
        answers.clear();
        answers.putAll(saved);
        wanted.clear();
        fresh.clear();
        locks.clear();
    }

    public Map<String, String> answers() {
        return Map.copyOf(answers);
    }

    /** Looks up only what is not known. Neither an empty answer nor a failure is remembered. */
    public Optional<String> get(String key, Supplier<Optional<String>> lookUp) {
        wanted.put(key, lookUp);
        synchronized (locks.computeIfAbsent(key, any -> new Object())) {
            return Optional.ofNullable(answers.get(key)).or(() -> ask(key, lookUp));
        }
    }

    /** Gives this answer until a refresh has brought a real one, for a look-up that nothing should ever wait for. */
    public void assume(String key, String answer) {
        answers.putIfAbsent(key, answer);
    }

    public void forget(String keyPrefix) {
        answers.keySet().removeIf(key -> key.startsWith(keyPrefix));
    }

    /** Forgets what nobody has asked for since the answers were restored. */
    public void forgetUnwanted() {
        answers.keySet().retainAll(wanted.keySet());
    }

    /**
     * Repeats the look-ups whose answers were taken from memory. If the service cannot be asked, the answer stays. If it says that the thing
     * is gone or unfit, the answer goes, and the next {@link #get} meets that itself.
     *
     * @return why answers are stale
     */
    public List<String> refresh(Consumer<List<Runnable>> together) {
        var failures = new ConcurrentSkipListSet<String>();
        var calls = new ArrayList<Runnable>();
        wanted.forEach((key, lookUp) -> {
            if (fresh.contains(key) || !answers.containsKey(key)) return;
            calls.add(() -> {
                try {
                    ask(key, lookUp);
                } catch (PortFailure failure) {
                    failures.add(String.valueOf(failure.getMessage()));
                } catch (RuntimeException unfit) {
                    answers.remove(key);
                }
            });
        });
        together.accept(calls);
        return List.copyOf(failures);
    }

    private Optional<String> ask(String key, Supplier<Optional<String>> lookUp) {
        Optional<String> answer = lookUp.get();
        answer.ifPresentOrElse(found -> answers.put(key, found), () -> answers.remove(key));
        fresh.add(key);
        return answer;
    }
}
