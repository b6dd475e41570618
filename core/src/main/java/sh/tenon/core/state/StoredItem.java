package sh.tenon.core.state;

/** Anything stored for a cluster, apart from the audit trail. */
public interface StoredItem {
    /** Unique in the cluster, and prefixed by kind: {@code claim#default-x7k2p}. */
    String key();
}
