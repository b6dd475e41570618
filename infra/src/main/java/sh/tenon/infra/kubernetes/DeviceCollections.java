package sh.tenon.infra.kubernetes;

import java.util.List;
import java.util.Map;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.manifest.objects.DeviceReader;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;

/** A cluster's objects of dynamic resource allocation. */
final class DeviceCollections {
    private static final String PATH = "/apis/" + DeviceReader.API + "/";

    private final ListWatchCache<JsonNode> classes;
    private final ListWatchCache<JsonNode> templates;
    private final ListWatchCache<JsonNode> claims;
    private final ListWatchCache<DeviceObjects.ResourceSlice> slices;

    DeviceCollections(KubeApi api) {
        classes = new ListWatchCache<>(api, PATH + "deviceclasses", json -> json);
        templates = new ListWatchCache<>(api, PATH + "resourceclaimtemplates", json -> json);
        claims = new ListWatchCache<>(api, PATH + "resourceclaims", json -> json);
        slices = new ListWatchCache<>(api, PATH + "resourceslices", DeviceReader::slice);
    }

    DeviceObjects read(boolean withClaims) {
        try {
            List<DeviceObjects.ResourceSlice> published = slices.read();
            return withClaims
                    ? DeviceReader.read(read(classes), read(templates), read(claims), published)
                    : new DeviceObjects(
                            Map.of(), Map.of(), Map.of(), published, "no pod had one when the cluster was read");
        } catch (PortFailure e) {
            if (e.kind() == PortFailure.Kind.DENIED)
                return DeviceObjects.unavailable("Tenon may not read them; run tenon connect again");
            if (ApiResponse.isNotFound(e))
                return DeviceObjects.unavailable(
                        "the cluster does not serve %s, which came with Kubernetes 1.34".formatted(DeviceReader.API));
            throw e;
        }
    }

    int size() {
        return classes.size() + templates.size() + claims.size() + slices.size();
    }

    private static List<FieldCursor> read(ListWatchCache<JsonNode> kind) {
        return kind.read().stream().map(FieldCursor::live).toList();
    }
}
