package sh.tenon.core.state;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import sh.tenon.core.resource.Resources;

/**
 * How much a pool's pods have requested over the last hours, and so how fast that is changing.
 *
 * <p>One change is not a trend: the load must have moved the same way in two periods running. Say that it was 100 two minutes
 * ago, 110 a minute ago, and is 130 now. It is then rising by 10 a minute, the smaller of the two changes. Some of the second change must be
 * recent, so a trend ends once the load has been steady for as long as it was moving.
 *
 * @param samples oldest first, and further apart the older they are. Each holds until the next
 */
public record LoadHistory(String pool, List<Sample> samples) implements StoredItem {
    /** The load from which a node's own overhead no longer matters. */
    public static final double LARGE_NODE = 40;

    /** A smaller share of the load is neither stored nor counted as a change. */
    private static final double LEAST_CHANGE = 0.01;

    private static final Duration SHORTEST_PERIOD = Duration.ofSeconds(30);
    private static final Duration LONGEST_PERIOD = Duration.ofHours(3);

    /** @param load see {@link #loadOf} */
    public record Sample(Instant at, double load) {}

    /** Requests as one number, in CPUs. The other resources are weighed by what EC2 charges for them, roughly. */
    public static double loadOf(Resources requests) {
        return requests.millicores() / 1000.0
                + 0.1 * requests.memoryBytes() / Resources.GIB
                + 20.0 * requests.get(Resources.NVIDIA_GPU);
    }

    public static String keyOf(String pool) {
        return "load#" + pool;
    }

    @Override
    public String key() {
        return keyOf(pool);
    }

    public double latest() {
        return samples.isEmpty() ? 0 : samples.get(samples.size() - 1).load();
    }

    /** With this load from now on. It is an equal history if the load has hardly changed. */
    public LoadHistory with(Instant now, double load) {
        if (Math.abs(load - latest()) <= LEAST_CHANGE * latest()) return this;
        var kept = new ArrayList<Sample>();
        for (int i = 0; i < samples.size(); i++) {
            Instant end = i + 1 < samples.size() ? samples.get(i + 1).at() : now;
            Duration age = Duration.between(end, now);
            if (age.compareTo(LONGEST_PERIOD.multipliedBy(2)) > 0) continue;
            boolean crowded = !kept.isEmpty()
                    && Duration.between(kept.get(kept.size() - 1).at(), end)
                                    .compareTo(age.dividedBy(4).plusSeconds(5))
                            < 0;
            if (!crowded) kept.add(samples.get(i));
        }
        kept.add(new Sample(now, Math.round(load * 100) / 100.0));
        return new LoadHistory(pool, List.copyOf(kept));
    }

    /** Load an hour, over the shortest period that shows a trend. It is negative while the load falls, and 0 if it is steady. */
    public double trend(Instant now) {
        return periods()
                .mapToDouble(period -> rate(now, period))
                .filter(rate -> rate != 0)
                .findFirst()
                .orElse(0);
    }

    /** The fastest trend in either direction over any period, as a share of the load an hour. It is 0 if the load is steady. */
    public double pace(Instant now) {
        return latest() == 0
                ? 0
                : periods()
                                .mapToDouble(period -> Math.abs(rate(now, period)))
                                .max()
                                .orElse(0)
                        / latest();
    }

    /** How fast the load has just grown, as a share of it an hour. One step is enough here, since it may be the first of many. */
    public double growth(Instant now) {
        double trend = trend(now);
        if (trend != 0) return trend < 0 ? 0 : trend / latest();
        for (Duration period : periods().toList()) {
            double change = latest() - at(now.minus(period));
            if (Math.abs(change) > LEAST_CHANGE * latest()) return change < 0 ? 0 : hourly(change, period) / latest();
        }
        return 0;
    }

    private static Stream<Duration> periods() {
        return Stream.iterate(
                SHORTEST_PERIOD,
                period -> period.compareTo(LONGEST_PERIOD) <= 0,
                period -> period.multipliedBy(4).dividedBy(3));
    }

    private static double hourly(double change, Duration period) {
        return change * 3600 / period.toSeconds();
    }

    private double rate(Instant now, Duration period) {
        double first = at(now.minus(period.multipliedBy(2)));
        double middle = at(now.minus(period));
        double earlier = middle - first;
        double later = latest() - middle;
        double least = Math.min(Math.abs(earlier), Math.abs(later));
        double lately = latest() - at(now.minus(period.dividedBy(2)));
        if (earlier * later <= 0 || lately * later <= 0 || least < LEAST_CHANGE * latest()) return 0;
        return hourly(Math.copySign(least, later), period);
    }

    /** Before the first sample the load is not known, and is taken to have been the same. */
    private double at(Instant time) {
        double load = samples.isEmpty() ? 0 : samples.get(0).load();
        for (Sample sample : samples) {
            if (!sample.at().isAfter(time)) load = sample.load();
        }
        return load;
    }
}
