package sh.tenon.core.provisioning.launch;

import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import sh.tenon.core.catalog.NodeType;

/** EC2's quotas count vCPUs over a group of families, so one that stops a type stops every type of the group that is as large. */
final class VcpuQuotas {
    /** These begin with a standard family's letter, and have a quota of their own. */
    private static final Set<String> APART = Set.of("dl", "hpc", "inf", "mac", "trn");

    private VcpuQuotas() {}

    /** The names of the refused types, and of those among the others that would be refused too. */
    static SortedSet<String> alsoStopped(List<String> refused, List<NodeType> types) {
        var smallest = new HashMap<String, Long>();
        types.stream()
                .filter(type -> refused.contains(type.name()))
                .forEach(type -> smallest.merge(group(type), type.capacity().millicores(), Math::min));
        var stopped = new TreeSet<>(refused);
        types.stream()
                .filter(type -> type.capacity().millicores() >= smallest.getOrDefault(group(type), Long.MAX_VALUE))
                .forEach(type -> stopped.add(type.name()));
        return stopped;
    }

    private static String group(NodeType type) {
        String letters = type.name().replaceFirst("[^a-z].*", "");
        if (APART.contains(letters)) return letters;
        if (letters.matches("[acdhimrtz].*")) return "standard";
        return letters.matches("g.*|vt") ? "g" : letters;
    }
}
