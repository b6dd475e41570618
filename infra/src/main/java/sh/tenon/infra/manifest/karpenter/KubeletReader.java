package sh.tenon.infra.manifest.karpenter;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.KubeletExpression;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Placeholders;
import sh.tenon.infra.manifest.yaml.Scalars;

/** Reads and checks {@code spec.kubelet} of an {@code EC2NodeClass}. */
public final class KubeletReader {
    private static final List<String> RESERVABLE =
            List.of(Resources.CPU, Resources.MEMORY, Resources.EPHEMERAL_STORAGE, "pid");
    private static final List<String> SIGNALS = List.of(
            "memory.available",
            "nodefs.available",
            "nodefs.inodesFree",
            "imagefs.available",
            "imagefs.inodesFree",
            "pid.available");
    private static final Pattern AMOUNT = Pattern.compile("[-+]?[0-9.]+([eE][-+]?[0-9]+| ?[A-Za-z%]*)");
    private static final Pattern PERCENT = Pattern.compile("(100(\\.0{1,6})?|\\d{1,2}(\\.\\d{1,6})?)%");
    private static final Pattern ADDRESS =
            Pattern.compile("((25[0-5]|(2[0-4]|1\\d|[1-9])?\\d)(\\.(?!$)|$)){4}|[0-9a-fA-F]{0,4}:[0-9a-fA-F:.]{1,44}");

    private KubeletReader() {}

    public static Kubelet read(FieldCursor kubelet) {
        for (FieldCursor address : kubelet.get("clusterDNS").items()) {
            if (!ADDRESS.matcher(address.text("")).matches()) address.invalid("an IP address");
        }
        FieldCursor high = kubelet.get("imageGCHighThresholdPercent");
        FieldCursor low = kubelet.get("imageGCLowThresholdPercent");
        if (high.isSet() && low.isSet() && high.integer(100) <= low.integer(0))
            high.invalid("more than imageGCLowThresholdPercent");
        checkSoftEviction(kubelet.get("evictionSoft"), kubelet.get("evictionSoftGracePeriod"));
        var expressions = new TreeMap<String, KubeletExpression>();
        FieldCursor maxPods = kubelet.get(KubeletExpression.MAX_PODS);
        boolean computed = compiled(maxPods, KubeletExpression.MAX_PODS, expressions);
        return new Kubelet(
                kubelet.get("clusterDNS").texts(),
                computed || !maxPods.hasContent() ? null : maxPods.integer(0, 0, Integer.MAX_VALUE),
                kubelet.get("podsPerCore").integer(),
                reserved(kubelet.get("kubeReserved"), expressions),
                reserved(kubelet.get("systemReserved"), expressions),
                thresholds(kubelet.get("evictionHard")),
                thresholds(kubelet.get("evictionSoft")),
                kubelet.get("evictionSoftGracePeriod").textMap(),
                kubelet.get("evictionMaxPodGracePeriod").integer(),
                high.integer(),
                low.integer(),
                kubelet.get("cpuCFSQuota").bool(),
                otherFields(kubelet),
                expressions);
    }

    private static Map<String, String> reserved(FieldCursor field, Map<String, KubeletExpression> expressions) {
        var amounts = new TreeMap<String, String>();
        field.entries().forEach((resource, amount) -> {
            checkKey(amount, resource, RESERVABLE);
            if (compiled(amount, field.key() + "." + resource, expressions)) return;
            amounts.put(resource, amount.requiredText());
            amount.quantity(resource);
        });
        return amounts;
    }

    /** Adds the field's value to the expressions if it is one. What looks like a mistyped amount is left to be reported as that. */
    private static boolean compiled(FieldCursor field, String name, Map<String, KubeletExpression> expressions) {
        String text = field.text("");
        if (text.isEmpty()
                || AMOUNT.matcher(text).matches()
                || Placeholders.in(text).isPresent()) return false;
        try {
            expressions.put(name, new CelKubeletExpression(text));
        } catch (IllegalArgumentException e) {
            field.invalid((name.equals(KubeletExpression.MAX_PODS) ? "a whole number" : "a quantity")
                    + ", or a CEL expression over vcpus, memory_mib, default_enis, ips_per_eni, max_pods and instance_type ("
                    + e.getMessage() + ")");
        }
        return true;
    }

    private static Map<String, String> thresholds(FieldCursor field) {
        field.entries().forEach((signal, threshold) -> {
            checkKey(threshold, signal, SIGNALS);
            String text = threshold.requiredText();
            if (!text.endsWith("%")) threshold.quantity(Resources.MEMORY);
            else if (!PERCENT.matcher(text).matches())
                threshold.invalid("a share from 0% to 100%, or a quantity such as 500Mi");
        });
        return field.textMap();
    }

    private static void checkSoftEviction(FieldCursor thresholds, FieldCursor gracePeriods) {
        thresholds.entries().forEach((signal, threshold) -> {
            if (!gracePeriods.get(signal).isSet())
                threshold.error("has no grace period; add the same key to evictionSoftGracePeriod");
        });
        gracePeriods.entries().forEach((signal, period) -> {
            if (!thresholds.get(signal).isSet()) period.error("has no threshold; add the same key to evictionSoft");
            period.duration();
        });
    }

    private static void checkKey(FieldCursor entry, String key, List<String> known) {
        if (!known.contains(key))
            entry.invalid(key, "one of " + String.join(", ", known) + DidYouMean.hint(key, known));
    }

    private static Map<String, Object> otherFields(FieldCursor kubelet) {
        List<String> known = ClassSchema.KUBELET.names();
        var others = new TreeMap<String, Object>();
        kubelet.entries().forEach((name, field) -> {
            if (known.contains(name) || !field.isSet()) return;
            String hint = KubeletFields.includes(name) ? "" : DidYouMean.hint(name, known);
            if (name.equals("registerWithTaints"))
                field.error("cannot be set; give the pool taints or startupTaints instead");
            else if (!hint.isEmpty()) field.lenient().error("unknown field" + hint);
            else {
                KubeletFields.check(name, field);
                others.put(name, Scalars.plain(field.json()));
            }
        });
        return others;
    }
}
