package sh.tenon.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import sh.tenon.cli.output.CommandFailure;
import sh.tenon.cli.output.Terminal;

/**
 * The whole of this process's terminal, until it is closed or the process is ended by a signal. Java cannot change a
 * terminal's modes or ask its size, so {@code stty} does.
 */
public final class Screen implements AutoCloseable {
    /** The alternate screen, with no cursor. Lines do not wrap, so a character of double width cannot push the rest down. */
    private static final String ENTER = "\u001b[?1049h\u001b[?25l\u001b[?7l";

    private static final String LEAVE = "\u001b[?7h\u001b[?25h\u001b[?1049l";

    record Size(int width, int height) {}

    private final Terminal terminal;
    private final String modes = stty("-g");
    private List<String> shown = List.of();
    private Size shownIn = new Size(0, 0);
    private boolean closed;

    /** Keys then arrive one by one and unechoed, Ctrl-C among them. */
    Screen(Terminal terminal) {
        this.terminal = terminal;
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
        stty("-icanon", "-echo", "-isig", "-ixon", "min", "1", "time", "0");
        terminal.out().print(ENTER);
    }

    /** Whether both input and output are a terminal that can move its cursor. */
    public static boolean available(Terminal terminal) {
        return terminal.in().equals(System.in)
                && terminal.variable("TERM")
                        .filter(name -> !name.equals("dumb"))
                        .isPresent()
                && finish(new ProcessBuilder("sh", "-c", "test -t 0 && test -t 1").inheritIO())
                        .isPresent();
    }

    /** A terminal that does not know its size says 0. */
    Size size() {
        String[] words = stty("size").split(" ", -1);
        int rows = Integer.parseInt(words[0]);
        int columns = Integer.parseInt(words[1]);
        return new Size(columns == 0 ? 80 : columns, rows == 0 ? 24 : rows);
    }

    /** Writes the lines that have changed, so that nothing flickers and a selection lasts. */
    synchronized void draw(List<Line> frame, Size size) {
        if (closed) return;
        List<String> lines = frame.stream().map(line -> line.on(terminal)).toList();
        for (int row = 0; row < lines.size(); row++) {
            if (!size.equals(shownIn) || !lines.get(row).equals(shown.get(row)))
                terminal.out().print("\u001b[" + (row + 1) + ";1H\u001b[2K" + lines.get(row));
        }
        terminal.out().flush();
        shown = lines;
        shownIn = size;
    }

    @Override
    public synchronized void close() {
        if (closed) return;
        closed = true;
        terminal.out().print(LEAVE);
        terminal.out().flush();
        // This fails only if the terminal has gone.
        finish(command(modes));
    }

    private static String stty(String... arguments) {
        return finish(command(arguments))
                .orElseThrow(() -> new CommandFailure("stty cannot use this terminal; try --once"));
    }

    private static ProcessBuilder command(String... arguments) {
        return new ProcessBuilder(
                        Stream.concat(Stream.of("stty"), Stream.of(arguments)).toList())
                .redirectInput(ProcessBuilder.Redirect.INHERIT)
                .redirectErrorStream(true);
    }

    /** What it printed, if it succeeded. */
    private static Optional<String> finish(ProcessBuilder command) {
        try {
            Process process = command.start();
            String out = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
            return process.onExit().join().exitValue() == 0 ? Optional.of(out) : Optional.empty();
        } catch (IOException e) {
            throw new CommandFailure("cannot run " + command.command().get(0) + "; try --once", e);
        }
    }
}
