package sh.tenon.core.device;

import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * A device as a ResourceSlice describes it.
 *
 * @param id {@code pool/name}, which is unique for its driver
 * @param attributes by name; one without a domain is in the driver's
 * @param capacity quantities, named as the attributes are
 * @param partitioned whether it draws on counters that other devices share, so that taking one may take others away
 */
public record Device(
        String driver,
        String id,
        Map<String, Attribute> attributes,
        Map<String, String> capacity,
        boolean partitioned) {
    /** @param type {@code string}, {@code int}, {@code bool} or {@code version} */
    public record Attribute(String type, String value) {}

    private static final Pattern UUID = Pattern.compile(".*\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}.*");

    /** As an allocation names it. */
    public String key() {
        return driver + "/" + id;
    }

    /** The like of this device on a node that is yet to be launched, which will have other UUIDs. */
    public Device onAnotherNode(int number) {
        var general = new TreeMap<>(attributes);
        general.replaceAll((name, attribute) ->
                UUID.matcher(attribute.value()).matches() ? new Attribute(attribute.type(), "") : attribute);
        return new Device(driver, "new/" + number, general, capacity, partitioned);
    }
}
