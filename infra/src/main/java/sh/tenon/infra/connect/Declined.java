package sh.tenon.infra.connect;

/** A request that was not carried out. The message gives the reason and the way forward. */
public final class Declined extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Declined(String message) {
        super(message);
    }
}
