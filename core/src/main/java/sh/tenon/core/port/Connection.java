package sh.tenon.core.port;

/** A connected cluster and its ports. Making one calls nothing: an API server that is down fails the first read. */
public record Connection(Registration registration, Cluster cluster, Cloud cloud, Store store) {}
