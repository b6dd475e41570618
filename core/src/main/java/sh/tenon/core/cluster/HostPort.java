package sh.tenon.core.cluster;

/** A port that a pod takes on its node. An unset address is {@link #ANY_ADDRESS}. */
public record HostPort(String address, int port, String protocol) {
    public static final String ANY_ADDRESS = "0.0.0.0";

    public boolean conflictsWith(HostPort other) {
        return port == other.port
                && protocol.equals(other.protocol)
                && (address.equals(other.address) || address.equals(ANY_ADDRESS) || other.address.equals(ANY_ADDRESS));
    }
}
