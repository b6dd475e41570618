package sh.tenon.functions;

/** The router function. */
public final class RouterHandler extends Handler {
    public RouterHandler() {
        super(Routing::new, Priming.ROUTER::run);
    }
}
