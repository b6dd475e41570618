package sh.tenon.functions;

/** The webhook function. */
public final class WebhookHandler extends Handler {
    public WebhookHandler() {
        super(Webhook::of, Priming.WEBHOOK::run);
    }
}
