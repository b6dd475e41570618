package sh.tenon.core.cluster;

import sh.tenon.core.Keys;

/** A node's taint. A taint without a value has the empty string. */
public record Taint(String key, String value, Effect effect) {
    public static final Taint UNREGISTERED = new Taint(Keys.UNREGISTERED_TAINT, "", Effect.NO_EXECUTE);
    public static final Taint DISRUPTED = new Taint(Keys.DISRUPTED_TAINT, "", Effect.NO_SCHEDULE);
    /** On a node that is among the next to be given back. It only steers kube-scheduler, and plans do not heed it. */
    public static final Taint SCALE_IN = new Taint("tenon.sh/scale-in", "", Effect.PREFER_NO_SCHEDULE);

    /** On a node whose pool is asleep, until it goes or the pool wakes. */
    public static final Taint ASLEEP = new Taint("tenon.sh/asleep", "", Effect.NO_SCHEDULE);

    public static final Taint CORDON = new Taint(Keys.CORDON_TAINT, "", Effect.NO_SCHEDULE);

    public enum Effect {
        NO_SCHEDULE("NoSchedule"),
        PREFER_NO_SCHEDULE("PreferNoSchedule"),
        NO_EXECUTE("NoExecute");

        private final String spelling;

        Effect(String spelling) {
            this.spelling = spelling;
        }

        /** As Kubernetes writes it. */
        public String spelling() {
            return spelling;
        }
    }

    /** A node holds one taint for each key and effect, whatever the value. */
    public boolean sameSlotAs(Taint other) {
        return key.equals(other.key) && effect == other.effect;
    }

    @Override
    public String toString() {
        return key + (value.isEmpty() ? "" : "=" + value) + ":" + effect.spelling();
    }
}
