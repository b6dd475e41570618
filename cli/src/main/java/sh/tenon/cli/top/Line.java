package sh.tenon.cli.top;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.cli.output.Terminal;

/** A line of text in several styles. All text passes through here, so none of it can steer the terminal. */
final class Line {
    /** Control characters, the invisible ones that reorder or hide text, and line separators. */
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}]");

    private record Piece(String text, Terminal.@Nullable Style style) {}

    private final List<Piece> pieces = new ArrayList<>();

    static Line of(String text) {
        return new Line().add(text, null);
    }

    static Line of(String text, Terminal.Style style) {
        return new Line().add(text, style);
    }

    Line add(String text, Terminal.@Nullable Style style) {
        pieces.add(new Piece(UNPRINTABLE.matcher(text).replaceAll(" "), style));
        return this;
    }

    Line add(String text) {
        return add(text, null);
    }

    Line add(Line more) {
        pieces.addAll(more.pieces);
        return this;
    }

    int width() {
        return pieces.stream()
                .mapToInt(piece -> piece.text.codePointCount(0, piece.text.length()))
                .sum();
    }

    /** This line, or if it is wider its start and an ellipsis. */
    Line within(int width) {
        if (width() <= width) return this;
        var cut = new Line();
        for (Piece piece : pieces) {
            int[] kept = piece.text
                    .codePoints()
                    .limit(Math.max(0, width - 1 - cut.width()))
                    .toArray();
            cut.add(new String(kept, 0, kept.length), piece.style);
        }
        return cut.add("…");
    }

    String on(Terminal terminal) {
        return pieces.stream()
                .map(piece -> piece.style == null ? piece.text : terminal.styled(piece.style, piece.text))
                .collect(Collectors.joining())
                .stripTrailing();
    }
}
