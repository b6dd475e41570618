package sh.tenon.functions;

/** The reconciler function. */
public final class ReconcilerHandler extends Handler {
    public ReconcilerHandler() {
        super(Passes::of, Priming.RECONCILER::run);
    }
}
