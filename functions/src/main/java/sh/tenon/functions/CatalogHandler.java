package sh.tenon.functions;

import sh.tenon.core.catalog.Catalog;
import sh.tenon.infra.catalog.CatalogRefresh;
import sh.tenon.infra.dynamo.DynamoCatalogStorage;

/** The catalog function. Nothing waits for it, so it is not primed. */
public final class CatalogHandler extends Handler {
    public CatalogHandler() {
        super(CatalogHandler::refresh, log -> {});
    }

    private static Endpoint refresh(Wiring wiring) {
        var storage = new DynamoCatalogStorage(wiring.aws(), wiring.stack().table());
        return (event, timeLeft) -> {
            Catalog catalog = new CatalogRefresh(wiring.aws(), storage, wiring.clock()).run();
            wiring.log().write(catalog.notes().isEmpty() ? Log.Level.INFO : Log.Level.WARN, "catalog stored", line -> {
                line.put("types", catalog.types().size());
                catalog.notes().forEach(line.putArray("notes")::add);
            });
            return "{}";
        };
    }
}
