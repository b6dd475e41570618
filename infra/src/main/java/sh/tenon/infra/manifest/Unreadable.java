package sh.tenon.infra.manifest;

/** Text that cannot be made into a tree. */
final class Unreadable extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int line;

    Unreadable(int line, String message) {
        super(message, null, false, false);
        this.line = line;
    }

    int line() {
        return line;
    }

    Finding in(Source source) {
        return Finding.error(source.name(), line, String.valueOf(getMessage()));
    }
}
