package sh.tenon.lab.sim.aws;

import java.time.Instant;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.catalog.Offering;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.fleet.InterruptionNotice;
import sh.tenon.core.port.CloudProvider;

/** One simulated EC2 instance as it really is, and as a lagging read would still show it. */
public final class SimInstance {
    public final NodeType type;
    public final Offering offering;
    public final CloudProvider.Boot boot;
    final int addresses;
    public Instance instance;
    /** What a lagging read shows, and when it catches up; null while the instance is not listed yet. */
    @Nullable
    Instance stale;

    long staleUntilMillis;

    @Nullable
    Instant endedAt;

    public @Nullable Node node;

    @Nullable
    InterruptionNotice impairment;

    SimInstance(Instance instance, NodeType type, Offering offering, CloudProvider.Boot boot) {
        this.instance = instance;
        this.type = type;
        this.offering = offering;
        this.boot = boot;
        this.addresses = type.addresses().taken(0);
    }

    /** USD at list price, with its disks. */
    double hourlyCost() {
        return offering.hourlyPrice() + type.diskHourlyPrice();
    }

    public boolean terminated() {
        return instance.state() == Instance.Lifecycle.TERMINATED;
    }

    @Nullable
    Instance listed(long nowMillis) {
        return nowMillis < staleUntilMillis ? stale : instance;
    }
}
