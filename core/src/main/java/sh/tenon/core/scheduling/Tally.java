package sh.tenon.core.scheduling;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How many pods of a crowd each domain of an axis holds, planned pods included. Compared by identity. */
final class Tally {
    final int number;
    final Crowd crowd;
    final Axis axis;
    /** Domains that the crowd is barred from, by the anti-affinity of a pod that is there. */
    final Set<String> barred = new HashSet<>();
    /** Whether a pod of the problem has a rule on it. If so, the plan must know the domain of each member. */
    boolean watched;
    /** Whether any pod, running or not, has a required anti-affinity to the crowd. */
    boolean shunned;
    /** Whether a pod of the problem wants to be with the crowd. */
    boolean sought;

    private final Map<String, Integer> counts = new HashMap<>();
    private int total;
    private @Nullable Set<String> measured;
    private int fewest;

    Tally(int number, Crowd crowd, Axis axis) {
        this.number = number;
        this.crowd = crowd;
        this.axis = axis;
    }

    int at(String domain) {
        return counts.getOrDefault(domain, 0);
    }

    /** The count of the emptiest of the domains, which must not change between calls. */
    @SuppressWarnings("ReferenceEquality")
    int fewestIn(Set<String> domains) {
        if (domains != measured) {
            fewest = Integer.MAX_VALUE;
            for (String domain : domains) fewest = Math.min(fewest, at(domain));
            measured = domains;
        }
        return fewest;
    }

    int total() {
        return total;
    }

    void count(String domain) {
        if (domain.equals(Shelf.ABSENT)) return;
        if (counts.merge(domain, 1, Integer::sum) == fewest + 1) measured = null;
        total++;
    }

    /** Counts a pod on a new node, whose own {@link Company} knows the rest. */
    void countOnNewNode() {
        total++;
    }

    void bar(String domain) {
        if (!domain.equals(Shelf.ABSENT)) barred.add(domain);
    }
}
