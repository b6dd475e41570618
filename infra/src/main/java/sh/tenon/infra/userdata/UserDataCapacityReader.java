package sh.tenon.infra.userdata;

import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.UserDataCapacity;
import sh.tenon.core.resource.Resources;
import tools.jackson.databind.JsonNode;

/**
 * Finds the huge pages and GPU sharing that user data sets up: in Bottlerocket's settings, and in the usual lines of a shell script.
 * A script is not run, so a line counts even inside a condition. What nodes then report corrects that.
 */
public final class UserDataCapacityReader {
    private static final String SMALL = Resources.HUGE_PAGES + "2Mi";
    private static final String LARGE = Resources.HUGE_PAGES + "1Gi";
    private static final String COUNT = "(\\d{1,9})(?![\\w$])";
    private static final String WRITTEN_TO =
            "\\becho\\s+[\"']?" + COUNT + "[\"']?\\s*(?:>|\\|\\s*(?:sudo\\s+)?tee)\\s*";
    private static final Pattern SMALL_PAGES = Pattern.compile("vm\\.nr_hugepages\\s*=\\s*" + COUNT + "|" + WRITTEN_TO
            + "(?:/proc/sys/vm|/sys/kernel/mm/hugepages/hugepages-2048kB)/nr_hugepages\\b");
    private static final Pattern LARGE_PAGES =
            Pattern.compile(WRITTEN_TO + "/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages\\b");

    private UserDataCapacityReader() {}

    /** User data that cannot be read declares nothing. {@link UserDataCheck} reports it. */
    public static UserDataCapacity read(AmiFamily family, String userData) {
        if (family != AmiFamily.BOTTLEROCKET) return ofScript(userData);
        try {
            return ofBottlerocket(Toml.read(userData).path("settings"));
        } catch (IllegalArgumentException notToml) {
            return UserDataCapacity.NONE;
        }
    }

    private static UserDataCapacity ofScript(String userData) {
        String code =
                userData.lines().filter(line -> !line.strip().startsWith("#")).collect(Collectors.joining("\n"));
        return new UserDataCapacity(
                pages(lastCount(SMALL_PAGES, code), lastCount(LARGE_PAGES, code)), 1, Resources.NVIDIA_GPU);
    }

    /** Unless told otherwise, Bottlerocket makes two slices of a GPU, and renames the resource. */
    private static UserDataCapacity ofBottlerocket(JsonNode settings) {
        Resources pages =
                pages(Math.max(0, settings.at("/kernel/sysctl/vm.nr_hugepages").asInt(0)), 0);
        JsonNode nvidia = settings.at("/kubelet-device-plugins/nvidia");
        int replicas = nvidia.at("/time-slicing/replicas").asInt(2);
        if (!nvidia.path("device-sharing-strategy").asString("").equals("time-slicing") || replicas < 2)
            return new UserDataCapacity(pages, 1, Resources.NVIDIA_GPU);
        boolean renamed = nvidia.at("/time-slicing/rename-by-default").asBoolean(true);
        return new UserDataCapacity(pages, replicas, Resources.NVIDIA_GPU + (renamed ? ".shared" : ""));
    }

    private static long lastCount(Pattern setting, String code) {
        return setting.matcher(code)
                .results()
                .map(match -> Long.parseLong(match.group(match.group(1) == null ? 2 : 1)))
                .reduce(0L, (earlier, later) -> later);
    }

    private static Resources pages(long small, long large) {
        return new Resources(Map.of(SMALL, small * 2 * Resources.MIB, LARGE, large * Resources.GIB));
    }
}
