package sh.tenon.core.state;

/** Anything stored for a cluster, apart from the audit trail. */
public sealed interface StoredItem
        permits NodeClaim,
                Launch,
                UnavailableOfferings,
                PoolHealth,
                ObservedCapacity,
                ObservedDevices,
                ObservedResources,
                PassStatus,
                ClusterSettings,
                Move,
                DisruptionBackoff,
                DriftProgress,
                ConsolidationCursor,
                Shortfall,
                WorkloadHealth,
                PoolSeen,
                SleepState,
                Booking,
                LoadHistory,
                MetricsState,
                CostMeter,
                BilledNode,
                SavedLookups {
    /** Unique in the cluster, and prefixed by kind: {@code claim#default-x7k2p}. */
    String key();
}
