package sh.tenon.core.scheduling.model;

import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.PriceAdjustments;

/** One instance type in one zone with one capacity type: an override of a {@code CreateFleet} request. */
public record LaunchOption(NodeType type, Offering offering) {
    /** USD an hour as the user pays it: the instance after discounts, its disks, and the pool's cost for each node. */
    public double hourlyCost(PriceAdjustments terms) {
        return terms.price(type, offering) + type.diskHourlyPrice() + terms.hourlyNodeCost();
    }

    /** Every label but the hostname that a node of this pool would end up with, given those picked for its pods. */
    public Map<String, String> nodeLabels(NodePool pool, Map<String, String> picked) {
        var labels = new TreeMap<>(pool.template().labels());
        labels.putAll(picked);
        labels.putAll(type.labels());
        labels.putAll(offering.labels());
        labels.put(Keys.NODE_POOL, pool.name());
        return labels;
    }
}
