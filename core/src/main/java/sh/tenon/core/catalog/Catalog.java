package sh.tenon.core.catalog;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The instance types of one region.
 *
 * @param types by name
 * @param spotModelled whether the spot prices are a model's and not EC2's; say so wherever one is shown
 * @param notes what is second-best about these figures, in words; empty if all came from AWS at the last refresh
 */
public record Catalog(String region, List<InstanceType> types, boolean spotModelled, List<String> notes) {
    /** As AWS counts them in its prices. */
    public static final int HOURS_A_MONTH = 730;

    public Catalog {
        types = types.stream().sorted(Comparator.comparing(InstanceType::name)).toList();
        notes = List.copyOf(notes);
    }

    public Optional<InstanceType> type(String name) {
        return types.stream().filter(type -> type.name().equals(name)).findFirst();
    }

    /** Every zone in which some type is sold, in order. */
    public List<String> zones() {
        return types.stream()
                .flatMap(type -> type.zones().stream())
                .distinct()
                .sorted()
                .toList();
    }
}
