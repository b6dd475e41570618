package sh.tenon.cli.top;

import java.util.Comparator;
import java.util.List;

/** The orders in which {@code top} lists nodes. Each puts first the nodes that an operator is likely to look for. */
public enum NodeOrder {
    /** Those that are coming or going, and then the newest. */
    STATE,
    /** The emptiest. */
    CPU,
    MEMORY,
    /** The dearest. */
    COST,
    POOL,
    NAME;

    Comparator<TopView.Row> comparator() {
        Comparator<TopView.Row> first = switch (this) {
            case STATE ->
                Comparator.comparing((TopView.Row node) -> node.state().equals("ready"))
                        .thenComparing(TopView.Row::createdAt, Comparator.reverseOrder());
            case CPU -> Comparator.comparingDouble(node -> node.millicores().share());
            case MEMORY -> Comparator.comparingDouble(node -> node.memoryBytes().share());
            case COST -> Comparator.comparingDouble(node -> -node.price());
            case POOL -> Comparator.comparing(TopView.Row::nodePool);
            case NAME -> Comparator.comparing(TopView.Row::name);
        };
        return first.thenComparing(TopView.Row::name);
    }

    NodeOrder next() {
        List<NodeOrder> all = List.of(values());
        return all.get((all.indexOf(this) + 1) % all.size());
    }
}
