package sh.tenon.core.pool;

import java.util.List;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Requirement;

/** The price of the offerings that meet some requirements: their list price times a factor, plus an amount in USD an hour. */
public record PriceRule(List<Requirement> requirements, double factor, double amount) {
    boolean covers(NodeType type, Offering offering) {
        return allMatch(requirements, type, offering);
    }

    static boolean allMatch(List<Requirement> requirements, NodeType type, Offering offering) {
        for (Requirement requirement : requirements) {
            String key = requirement.key();
            String value = key.equals(Keys.CAPACITY_TYPE)
                    ? offering.capacityType().label()
                    : key.equals(Keys.INSTANCE_FAMILY)
                            ? type.family()
                            : type.labels().get(key);
            if (!requirement.admits(value != null ? value : offering.labels().get(key))) return false;
        }
        return true;
    }
}
