package sh.tenon.functions;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.amazonaws.services.lambda.runtime.Context;
import com.amazonaws.services.lambda.runtime.RequestStreamHandler;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import org.crac.Core;
import org.crac.Resource;

/**
 * Joins an {@link Endpoint} to Lambda and SnapStart. A snapshot is cloned into many sandboxes, so after a restore the
 * endpoint is built anew: no client, credential, token, cache or random generator comes from the snapshot.
 */
public abstract class Handler implements RequestStreamHandler, Resource {
    private final Wiring wiring = Wiring.fromEnvironment();
    private final Function<Wiring, Endpoint> maker;
    private final Consumer<Log> priming;
    private volatile Endpoint endpoint;

    /** CRaC holds this object weakly; the runtime holds it for as long as the sandbox lives. */
    Handler(Function<Wiring, Endpoint> maker, Consumer<Log> priming) {
        this.maker = maker;
        this.priming = priming;
        this.endpoint = maker.apply(wiring);
        Core.getGlobalContext().register(this);
    }

    @Override
    public final void handleRequest(InputStream input, OutputStream output, Context context) throws IOException {
        output.write(endpoint.answer(input.readAllBytes(), () -> Duration.ofMillis(context.getRemainingTimeInMillis()))
                .getBytes(UTF_8));
    }

    @Override
    public final void beforeCheckpoint(org.crac.Context<? extends Resource> context) {
        priming.accept(wiring.log());
        // The rehearsal had a transport and credentials of its own. This loads the code of the real ones, and calls
        // nothing.
        wiring.aws().dynamo();
    }

    @Override
    public final void afterRestore(org.crac.Context<? extends Resource> context) {
        wiring.aws().renew();
        endpoint = maker.apply(wiring);
    }
}
