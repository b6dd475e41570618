package sh.tenon.infra.manifest.karpenter;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.infra.manifest.objects.PodSpecReader;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** Checks the label keys that a pool sets or requires, and refuses those that Kubernetes or Karpenter reserve. */
public final class NodeLabels {
    private static final List<String> OF_INSTANCES = PodSpecReader.words("""
            accelerator-count accelerator-manufacturer accelerator-name capability-flex category cpu cpu-manufacturer
            cpu-sustained-clock-speed-mhz ebs-bandwidth encryption-in-transit-supported family generation gpu-count
            gpu-manufacturer gpu-memory gpu-name hypervisor local-nvme memory network-bandwidth size tenancy""").stream()
            .map(name -> "karpenter.k8s.aws/instance-" + name)
            .toList();

    static final List<String> KARPENTERS = Stream.concat(
                    OF_INSTANCES.stream(),
                    Stream.of(
                            Keys.CAPACITY_TYPE,
                            Keys.RESERVATION_ID,
                            Keys.RESERVATION_TYPE,
                            "karpenter.k8s.aws/capacity-reservation-interruptible",
                            "karpenter.k8s.aws/placement-group-id",
                            "karpenter.k8s.aws/placement-group-partition",
                            Keys.KARPENTER_NODE_CLASS))
            .toList();
    private static final List<String> STANDARD =
            List.of(Keys.ZONE, Keys.ZONE_ID, Keys.REGION, Keys.INSTANCE_TYPE, Keys.ARCH, Keys.OS);
    private static final Pattern RESERVED =
            Pattern.compile("(.*\\.)?(karpenter\\.sh|karpenter\\.k8s\\.aws|tenon\\.sh)/.*");

    private NodeLabels() {}

    public static boolean isKarpenters(String key) {
        return KARPENTERS.contains(key);
    }

    static void check(FieldCursor field, String key) {
        if (KARPENTERS.contains(key) || STANDARD.contains(key)) return;
        if (key.equals(Keys.HOSTNAME) || key.equals(Keys.NODE_POOL)) {
            field.error(key + " is set on each node for you; remove it");
        } else if (RESERVED.matcher(key).matches()) {
            String hint = DidYouMean.hint(key, KARPENTERS);
            field.error(key + " is no known label, and its domain is reserved"
                    + (hint.isEmpty() ? "; use a domain of your own" : hint));
        } else if (key.startsWith("eks.amazonaws.com/instance-")) {
            field.warn(key + " is a label of EKS Auto Mode, and here selects no instance types; use "
                    + key.replace("eks.amazonaws.com", ClassSchema.GROUP));
        } else {
            DidYouMean.nearest(
                            key,
                            Stream.concat(STANDARD.stream(), KARPENTERS.stream())
                                    .toList())
                    .ifPresent(meant -> field.warn(
                            key + " counts as a label of your own, and selects no instance types; did you mean " + meant
                                    + "?"));
        }
    }
}
