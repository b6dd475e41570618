package sh.tenon.core.scheduling;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Collection;
import java.util.Locale;
import java.util.stream.Collectors;
import sh.tenon.core.resource.Resources;

/** Amounts and lists as a reason words them. */
final class Words {
    private static final int MOST_LISTED = 6;

    private Words() {}

    static String some(Collection<String> values) {
        String listed = values.stream().limit(MOST_LISTED).collect(Collectors.joining(", "));
        return values.size() > MOST_LISTED ? "%s and %d more".formatted(listed, values.size() - MOST_LISTED) : listed;
    }

    /** {@code 80 vCPU}, {@code 1.5 GiB of memory}, {@code 2 nvidia.com/gpu}. */
    static String amountOf(String resource, long amount) {
        if (resource.equals(Resources.CPU)) return amount(resource, amount) + " vCPU";
        return amount(resource, amount) + (inBytes(resource) ? " of " : " ") + resource;
    }

    static String amount(String resource, long amount) {
        if (resource.equals(Resources.CPU)) return decimal(amount, 1000, 3);
        if (!inBytes(resource)) return Long.toString(amount);
        return amount < Resources.GIB
                ? decimal(amount, Resources.MIB, 1) + " MiB"
                : decimal(amount, Resources.GIB, 2) + " GiB";
    }

    static String dollars(double amount) {
        return String.format(Locale.ROOT, "$%.4f", amount);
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
