package sh.tenon.core.cost;

/**
 * What one owner was charged in an hour.
 *
 * @param hourlyCost USD an hour at the last sample, from which an hour that is still open is carried on
 */
public record CostLine(CostOwner owner, double dollars, double hourlyCost) {
    public CostLine plus(CostLine other) {
        return new CostLine(owner, dollars + other.dollars, hourlyCost + other.hourlyCost);
    }
}
