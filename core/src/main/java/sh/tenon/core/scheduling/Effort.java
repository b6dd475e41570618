package sh.tenon.core.scheduling;

import java.util.function.BooleanSupplier;

/**
 * Bounds a search by work, which makes it repeatable, and by a deadline, which makes it safe. A unit of work is one look
 * at one item, some nanoseconds.
 */
final class Effort {
    private final BooleanSupplier outOfTime;
    private long spent;
    private boolean late;

    Effort(BooleanSupplier outOfTime) {
        this.outOfTime = outOfTime;
    }

    void spend(long work) {
        spent += work;
    }

    long spent() {
        return spent;
    }

    boolean late() {
        late = late || outOfTime.getAsBoolean();
        return late;
    }
}
