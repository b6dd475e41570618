package sh.tenon.core.cluster;

/** A preferred term, with its weight from 1 to 100. */
public record Weighted<T>(int weight, T term) {}
