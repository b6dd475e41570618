package sh.tenon.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import sh.tenon.cli.output.Terminal;

/** Keeps a {@link TopView} on the screen and answers keys. The cluster is read on another thread, so a slow one holds up no key. */
public final class LiveTop {
    /** How soon a resized window is redrawn. */
    private static final Duration REDRAW = Duration.ofMillis(500);

    /** An escape sequence, as arrow keys send, or one character. */
    private static final Pattern KEY = Pattern.compile("\u001b[\\[O][0-9;]*.|.", Pattern.DOTALL);

    private static final String QUIT = "q";

    private final Terminal terminal;
    private final Supplier<TopView> reader;
    private final Duration interval;
    private final BlockingQueue<String> keys = new LinkedBlockingQueue<>();
    private volatile TopView view;
    private volatile String failure = "";
    private NodeOrder order;
    private int offset;

    /** Reads the cluster once, so that a failure to reach it is an ordinary error. */
    public LiveTop(Terminal terminal, Supplier<TopView> reader, Duration interval, NodeOrder order) {
        this.terminal = terminal;
        this.reader = reader;
        this.interval = interval;
        this.order = order;
        view = reader.get();
    }

    /** Returns when the user quits. */
    public void run() throws InterruptedException {
        ScheduledExecutorService threads = Executors.newScheduledThreadPool(2);
        try (var screen = new Screen(terminal)) {
            threads.execute(this::readKeys);
            var unused = threads.scheduleWithFixedDelay(
                    this::renew, interval.toMillis(), interval.toMillis(), TimeUnit.MILLISECONDS);
            while (!terminal.out().checkError()) {
                Screen.Size size = screen.size();
                var layout = new TopLayout(view.sorted(order), size.width(), size.height());
                offset = Math.max(0, Math.min(offset, layout.lastOffset()));
                screen.draw(layout.frame(offset, order, problem()), size);
                for (String key = keys.poll(REDRAW.toMillis(), TimeUnit.MILLISECONDS); key != null; key = keys.poll()) {
                    if (key.equals(QUIT) || key.equals("\u0003")) return;
                    press(key, layout);
                }
            }
        } finally {
            threads.shutdownNow();
        }
    }

    private void press(String key, TopLayout layout) {
        switch (key.replaceFirst("^\u001b[\\[O]", "^")) {
            case "j", "^B" -> offset++;
            case "k", "^A" -> offset--;
            case " ", "^6~", "^C" -> offset += layout.page();
            case "b", "^5~", "^D" -> offset -= layout.page();
            case "g", "^H", "^1~" -> offset = 0;
            case "G", "^F", "^4~" -> offset = layout.lastOffset();
            case "s" -> {
                order = order.next();
                offset = 0;
            }
            default -> {}
        }
    }

    /** Old figures must not pass for new ones, whether the reads fail or hang. */
    private String problem() {
        Instant now = Instant.now();
        if (failure.isEmpty() && now.isBefore(view.at().plus(interval).plusSeconds(10))) return "";
        return "Last read %s ago: %s"
                .formatted(NodeColumns.age(view.at(), now), failure.isEmpty() ? "waiting for an answer" : failure);
    }

    private void renew() {
        try {
            view = reader.get();
            failure = "";
        } catch (RuntimeException e) {
            failure = requireNonNullElse(e.getMessage(), e.toString());
        }
    }

    private void readKeys() {
        byte[] typed = new byte[256];
        try {
            for (int count = terminal.in().read(typed);
                    count > 0;
                    count = terminal.in().read(typed))
                KEY.matcher(new String(typed, 0, count, UTF_8)).results().forEach(key -> keys.add(key.group()));
        } catch (IOException gone) {
            // As at the end of the input.
        }
        keys.add(QUIT);
    }
}
