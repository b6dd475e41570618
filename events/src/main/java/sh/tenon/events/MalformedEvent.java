package sh.tenon.events;

/** Input that can never be understood, however often it is delivered. The message quotes no value. */
public final class MalformedEvent extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public MalformedEvent(String message) {
        super(message);
    }
}
