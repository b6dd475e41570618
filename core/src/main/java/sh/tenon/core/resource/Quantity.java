package sh.tenon.core.resource;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Kubernetes' notation for amounts: {@code 250m}, {@code 1.5Gi}, {@code 2e3}. */
public final class Quantity {
    private static final Pattern FORM = Pattern.compile(
            "\\+?(\\d{1,30}(?:\\.\\d{0,30})?|\\.\\d{1,30})(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\\d{1,2}))?");
    private static final String BINARY = "KMGTPE";
    private static final String DECIMAL = "num kMGTPE";
    private static final BigDecimal LARGEST = BigDecimal.valueOf(Long.MAX_VALUE);

    private Quantity() {}

    /**
     * The amount in the unit that {@link Resources} keeps for this resource, rounded up as Kubernetes does.
     *
     * @throws IllegalArgumentException if the text is no quantity, or a negative one
     */
    public static long parse(String resource, String text) {
        BigDecimal value = exactly(text);
        if (resource.equals(Resources.CPU)) value = value.scaleByPowerOfTen(3);
        return value.setScale(0, RoundingMode.CEILING).min(LARGEST).longValueExact();
    }

    /** As {@link #parse}, in whole units and not rounded. */
    public static BigDecimal exactly(String text) {
        Matcher match = FORM.matcher(text);
        if (!match.matches()) {
            throw new IllegalArgumentException(
                    "\"%s\" is not a quantity of zero or more; write it like 500m, 2 or 4Gi".formatted(text));
        }
        BigDecimal value = new BigDecimal(match.group(1));
        if (match.group(2) != null) {
            value = value.multiply(BigDecimal.valueOf(1024).pow(BINARY.indexOf(match.group(2)) + 1));
        } else if (match.group(3) != null) {
            value = value.scaleByPowerOfTen(3 * (DECIMAL.indexOf(match.group(3)) - 3));
        } else if (match.group(4) != null) {
            value = value.scaleByPowerOfTen(Integer.parseInt(match.group(4)));
        }
        return value;
    }

    /** The shortest exact spelling. */
    public static String format(String resource, long amount) {
        if (resource.equals(Resources.CPU)) return amount % 1000 == 0 ? Long.toString(amount / 1000) : amount + "m";
        boolean bytes = inBytes(resource);
        int power = 0;
        long rest = amount;
        while (bytes && rest != 0 && rest % 1024 == 0) {
            rest /= 1024;
            power++;
        }
        return power == 0 ? Long.toString(rest) : rest + BINARY.substring(power - 1, power) + "i";
    }

    /** Rounded for a sentence: {@code 0.25} cores, {@code 1.5 GiB}, {@code 2} devices. */
    public static String roughly(String resource, long amount) {
        if (resource.equals(Resources.CPU)) return decimal(amount, 1000, 3);
        if (!inBytes(resource)) return Long.toString(amount);
        return amount < Resources.GIB
                ? decimal(amount, Resources.MIB, 1) + " MiB"
                : decimal(amount, Resources.GIB, 2) + " GiB";
    }

    /** The same with its resource: {@code 80 vCPU}, {@code 1.5 GiB of memory}, {@code 2 nvidia.com/gpu}. */
    public static String inWords(String resource, long amount) {
        if (resource.equals(Resources.CPU)) return roughly(resource, amount) + " vCPU";
        return roughly(resource, amount) + (inBytes(resource) ? " of " : " ") + resource;
    }

    private static boolean inBytes(String resource) {
        return resource.equals(Resources.MEMORY)
                || resource.equals(Resources.EPHEMERAL_STORAGE)
                || resource.startsWith("hugepages-");
    }

    private static String decimal(long amount, long unit, int places) {
        return BigDecimal.valueOf(amount)
                .divide(BigDecimal.valueOf(unit), places, RoundingMode.HALF_UP)
                .stripTrailingZeros()
                .toPlainString();
    }
}
