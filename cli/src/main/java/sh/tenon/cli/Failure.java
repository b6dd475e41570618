package sh.tenon.cli;

/** Ends a command with exit code 1. The message names the cause and, where there is one, the remedy. */
final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    Failure(String message) {
        super(message);
    }

    Failure(String message, Throwable cause) {
        super(message, cause);
    }
}
