package sh.tenon.lab.report;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.resource.Quantity;
import sh.tenon.core.resource.Resources;

/** A row for each node, with bars that show which workloads fill it. */
final class NodeTable {
    private static final int COLOURS = 9;
    private static final String OTHERS = "other workloads";
    private static final String DAEMONS = "DaemonSets";

    /** The style of each workload that has a colour of its own, those that ask for most CPU first. */
    private final Map<String, String> styles = new LinkedHashMap<>();

    private final List<NodeFill> nodes;

    NodeTable(List<NodeFill> nodes) {
        this.nodes = nodes;
        var millicores = new TreeMap<String, Long>();
        nodes.forEach(node -> node.pods()
                .forEach(pod ->
                        millicores.merge(pod.workload(), pod.shape().requests().millicores(), Long::sum)));
        millicores.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(COLOURS)
                .forEachOrdered(entry -> styles.put(entry.getKey(), "w" + styles.size()));
        if (millicores.size() > COLOURS) styles.put(OTHERS, "others");
        styles.put(DAEMONS, "daemons");
    }

    void draw(Markup page) {
        page.open("p", "class", "legend");
        styles.forEach((workload, style) ->
                page.open("span").leaf("i", "", "class", style).text(workload).close());
        page.close().open("table").open("thead").open("tr");
        List.of("Node", "Pool", "Type", "Zone", "Capacity").forEach(heading -> page.leaf("th", heading));
        page.leaf("th", "An hour", "class", "number").leaf("th", "Pods", "class", "number");
        page.leaf("th", "CPU", "colspan", 2)
                .leaf("th", "Memory", "colspan", 2)
                .close()
                .close()
                .open("tbody");
        for (NodeFill node : nodes) {
            page.open("tr");
            List.of(node.name(), node.pool(), node.instanceType(), node.zone(), node.capacityType())
                    .forEach(cell -> page.leaf("td", cell));
            page.leaf("td", Formats.dollars(node.hourlyCost()), "class", "number");
            page.leaf("td", Formats.count(node.pods().size()), "class", "number");
            bar(page, node, Resources.CPU);
            bar(page, node, Resources.MEMORY);
            page.close();
        }
        page.close().close();
    }

    private void bar(Markup page, NodeFill node, String resource) {
        var amounts = new HashMap<String, Long>();
        for (Pod pod : node.pods()) {
            amounts.merge(
                    styles.containsKey(pod.workload()) ? pod.workload() : OTHERS,
                    pod.shape().requests().get(resource),
                    Long::sum);
        }
        long requested = node.requested().get(resource);
        long allocatable = node.allocatable().get(resource);
        amounts.put(
                DAEMONS,
                requested - amounts.values().stream().mapToLong(Long::longValue).sum());
        page.open("td", "class", "fill").open("div", "class", "bar");
        styles.forEach((workload, style) -> {
            long amount = amounts.getOrDefault(workload, 0L);
            if (amount <= 0) return;
            String width = String.format(Locale.ROOT, "width:%.1f%%", Formats.share(amount, allocatable));
            page.leaf(
                    "i",
                    "",
                    "class",
                    style,
                    "style",
                    width,
                    "title",
                    workload + ": " + Quantity.format(resource, amount));
        });
        page.close().close().leaf("td", node.percent(resource), "class", "number");
    }
}
