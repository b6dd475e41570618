package sh.tenon.infra.aws;

import java.util.BitSet;

/** Patterns as EC2's filters read them. A regular expression would take for ever over one with many stars. */
public final class Wildcards {
    private Wildcards() {}

    /** {@code *} stands for any text and {@code ?} for at most one character, unless a backslash comes before it. */
    public static boolean matches(String pattern, String text) {
        // The lengths of the text's beginnings that the pattern so far can stand for.
        var reached = new BitSet();
        reached.set(0);
        for (int at = 0; at < pattern.length() && !reached.isEmpty(); at++) {
            boolean escaped = pattern.charAt(at) == '\\' && at + 1 < pattern.length();
            if (escaped) at++;
            char sign = pattern.charAt(at);
            if (sign == '*' && !escaped) {
                reached.set(reached.nextSetBit(0), text.length() + 1);
                continue;
            }
            boolean any = sign == '?' && !escaped;
            var next = new BitSet();
            if (any) next.or(reached);
            reached.stream()
                    .filter(length -> length < text.length() && (any || text.charAt(length) == sign))
                    .forEach(length -> next.set(length + 1));
            reached = next;
        }
        return reached.get(text.length());
    }
}
