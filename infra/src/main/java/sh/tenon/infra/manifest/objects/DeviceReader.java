package sh.tenon.infra.manifest.objects;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.device.Device;
import sh.tenon.core.device.DeviceObjects;
import sh.tenon.core.device.DeviceSelector;
import sh.tenon.core.device.NvidiaGpus;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import tools.jackson.databind.JsonNode;

/** Reads DeviceClasses, ResourceClaimTemplates, ResourceClaims and ResourceSlices, from an API server or from files. */
public final class DeviceReader {
    public static final String API = "resource.k8s.io/v1";
    public static final String CLASS = "DeviceClass";
    public static final String TEMPLATE = "ResourceClaimTemplate";
    public static final String CLAIM = "ResourceClaim";

    /** As NVIDIA's chart installs it. Files seldom hold it. */
    private static final List<DeviceSelector> NVIDIA_CLASS = List.of(new CelDeviceSelector(
            "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"));

    private static final List<String> REQUEST_FIELDS =
            PodSpecReader.words("name deviceClassName selectors allocationMode count adminAccess tolerations capacity");

    private DeviceReader() {}

    public static DeviceObjects read(
            List<FieldCursor> classes,
            List<FieldCursor> templates,
            List<FieldCursor> claims,
            List<DeviceObjects.ResourceSlice> slices) {
        var read = new DeviceObjects(new HashMap<>(), new HashMap<>(), new HashMap<>(), slices, null);
        classes.forEach(object -> read.classes().put(Metadata.name(object), selectors(object.get("spec"))));
        templates.forEach(object ->
                read.templates().put(key(object), spec(object.get("spec").get("spec"))));
        claims.forEach(object -> read.claims().put(key(object), claim(object)));
        return read;
    }

    /** The objects of some files, with NVIDIA's class for whole GPUs unless they have their own. */
    public static DeviceObjects withNvidiaClass(DeviceObjects files) {
        return new DeviceObjects(Map.of(NvidiaGpus.DRIVER, NVIDIA_CLASS), Map.of(), Map.of(), List.of(), null)
                .applying(files);
    }

    public static DeviceObjects.ResourceSlice slice(JsonNode json) {
        FieldCursor spec = FieldCursor.live(json).get("spec");
        String driver = spec.get("driver").text("");
        FieldCursor pool = spec.get("pool");
        var tainted = new HashSet<String>();
        List<Device> devices = spec.get("devices").map(item -> {
            var attributes = new TreeMap<String, Device.Attribute>();
            item.get("attributes")
                    .entries()
                    .forEach((name, attribute) -> attribute
                            .entries()
                            .forEach(
                                    (type, value) -> attributes.put(name, new Device.Attribute(type, value.text("")))));
            var capacity = new TreeMap<String, String>();
            item.get("capacity")
                    .entries()
                    .forEach((name, amount) ->
                            capacity.put(name, amount.get("value").text("0")));
            var device = new Device(
                    driver,
                    pool.get("name").text("") + "/" + item.get("name").text(""),
                    attributes,
                    capacity,
                    item.get("consumesCounters").hasContent());
            if (item.get("taints").items().stream()
                    .anyMatch(taint -> taint.get("effect").text("").matches("NoSchedule|NoExecute")))
                tainted.add(device.key());
            return device;
        });
        return new DeviceObjects.ResourceSlice(
                driver,
                pool.get("name").text(""),
                pool.get("generation").json().asLong(0),
                pool.get("resourceSliceCount").integer(1),
                spec.get("nodeName").text(""),
                devices,
                tainted);
    }

    /** A claim that was saved from a cluster is planned afresh, as its pods are. */
    private static DeviceObjects.ResourceClaim claim(FieldCursor object) {
        DeviceObjects.ClaimSpec spec = spec(object.get("spec"));
        if (!object.report().inCluster()) return new DeviceObjects.ResourceClaim(spec, "", List.of(), "", List.of());
        String entry = Metadata.annotations(object)
                .get("resource.kubernetes.io/pod-claim-name")
                .text("");
        JsonNode allocation = object.json().at("/status/allocation");
        return new DeviceObjects.ResourceClaim(
                spec,
                entry.isEmpty()
                        ? ""
                        : object.json().at("/metadata/ownerReferences/0/uid").asString("") + "/" + entry,
                FieldCursor.live(allocation).get("devices").get("results").items().stream()
                        .filter(result -> !result.get("adminAccess").isTrue())
                        .map(result -> Stream.of("driver", "pool", "device")
                                .map(part -> result.get(part).text(""))
                                .collect(Collectors.joining("/")))
                        .toList(),
                allocation
                        .at("/nodeSelector/nodeSelectorTerms/0/matchFields/0/values/0")
                        .asString(""),
                object.get("status")
                        .get("reservedFor")
                        .map(consumer -> consumer.get("uid").text("")));
    }

    private static DeviceObjects.ClaimSpec spec(FieldCursor spec) {
        spec.expectOnly(List.of("devices"));
        FieldCursor devices = spec.get("devices");
        devices.expectOnly(List.of("requests", "constraints", "config"));
        var requests = new ArrayList<DeviceObjects.Request>();
        var unsupported = new LinkedHashSet<String>();
        if (devices.get("constraints").hasContent()) unsupported.add("has constraints between its devices");
        for (FieldCursor request : devices.get("requests").items()) {
            // Before v1beta2 a request held the fields of "exactly" itself.
            List<FieldCursor> alternatives = request.get("firstAvailable").hasContent()
                    ? request.get("firstAvailable").items()
                    : List.of(request.get("exactly").isSet() ? request.get("exactly") : request);
            int count = 1;
            boolean all = false;
            for (FieldCursor alternative : alternatives) {
                alternative.expectOnly(REQUEST_FIELDS);
                count = Math.max(count, alternative.get("count").integer(1, 1, Integer.MAX_VALUE));
                all |= alternative
                        .get("allocationMode")
                        .oneOf("ExactCount", List.of("ExactCount", "All"))
                        .equals("All");
                if (alternative.get("capacity").hasContent())
                    unsupported.add("asks for a share of a device's capacity");
            }
            if (alternatives.get(0).get("adminAccess").isTrue()) unsupported.add("asks for admin access");
            else
                requests.add(new DeviceObjects.Request(
                        alternatives.stream()
                                .map(each -> new DeviceObjects.Alternative(
                                        each.get("deviceClassName").requiredText(), selectors(each)))
                                .toList(),
                        count,
                        all));
        }
        return new DeviceObjects.ClaimSpec(requests, List.copyOf(unsupported));
    }

    private static List<DeviceSelector> selectors(FieldCursor holder) {
        return holder.get("selectors").map(item -> {
            FieldCursor expression = item.get("cel").get("expression");
            var selector = new CelDeviceSelector(expression.requiredText());
            if (!holder.report().inCluster() && expression.hasContent())
                selector.fault()
                        .ifPresent(fault -> expression.warn("cannot be evaluated, so its pods get no node: " + fault));
            return selector;
        });
    }

    private static String key(FieldCursor object) {
        return Metadata.namespace(object) + "/" + Metadata.name(object);
    }
}
