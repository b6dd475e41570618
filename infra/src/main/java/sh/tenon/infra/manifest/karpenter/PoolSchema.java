package sh.tenon.infra.manifest.karpenter;

import static sh.tenon.infra.manifest.karpenter.CommonSchema.LABEL_KEY;
import static sh.tenon.infra.manifest.karpenter.CommonSchema.LABEL_VALUE;
import static sh.tenon.infra.manifest.karpenter.Schema.atLeast;
import static sh.tenon.infra.manifest.karpenter.Schema.field;
import static sh.tenon.infra.manifest.karpenter.Schema.integer;
import static sh.tenon.infra.manifest.karpenter.Schema.listOf;
import static sh.tenon.infra.manifest.karpenter.Schema.mapOf;
import static sh.tenon.infra.manifest.karpenter.Schema.object;
import static sh.tenon.infra.manifest.karpenter.Schema.oneOf;
import static sh.tenon.infra.manifest.karpenter.Schema.required;
import static sh.tenon.infra.manifest.karpenter.Schema.text;

import java.util.Optional;
import sh.tenon.infra.manifest.objects.Selectors;

/** The fields of a {@code NodePool}. Rules that join two fields are in {@link PoolReader}. */
public final class PoolSchema {
    public static final String GROUP = "karpenter.sh";
    public static final String NEVER = "Never";

    private static final String SPAN = "([0-9]+[hms]){1,6}";
    private static final Schema DURATION = text(SPAN, "a duration in h, m and s, such as 90s or 168h");
    private static final Schema DURATION_OR_NEVER =
            text(SPAN + "|Never", "a duration in h, m and s, such as 90s or 168h, or Never");
    static final Schema QUANTITIES = mapOf(text(
                    "[+]?[0-9.]+([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?",
                    "a quantity of zero or more, such as 100 or 400Gi")
            .orUnquoted());

    private static final Schema TAINTS = listOf(object(
            required("key", LABEL_KEY, "The taint's key."),
            field("value", LABEL_VALUE, "The taint's value."),
            required("effect", new Schema.Choice(Selectors.EFFECTS), "NoSchedule, PreferNoSchedule or NoExecute."),
            field("timeAdded", text(), "Has no effect.")));

    static final Schema REQUIREMENT = object(
            required("key", LABEL_KEY, "The node label to test."),
            required(
                    "operator",
                    new Schema.Choice(Selectors.OPERATORS),
                    "In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte or Lte."),
            field(
                    "values",
                    listOf(text().orUnquoted()),
                    "Values for In and NotIn, or the one whole number to compare with."),
            field("minValues", integer(1, 50), "How many values of the label every launch must keep open."));

    /** The spec of a template, and of a NodeClaim. */
    static final Schema NODE_SPEC = object(
            required(
                    "nodeClassRef",
                    object(
                            required(
                                    "group",
                                    text("[^/]+", "a group without a version: karpenter.k8s.aws"),
                                    "Tenon serves the group karpenter.k8s.aws."),
                            required("kind", text(), "Tenon serves the kind EC2NodeClass."),
                            required("name", CommonSchema.NAME, "The name of the class.")),
                    "The group, kind and name of the class that says how nodes boot."),
            required(
                    "requirements",
                    listOf(REQUIREMENT, 100),
                    "Tests that every node's labels must pass; [] allows any node."),
            field("taints", TAINTS, "Taints that pods must tolerate."),
            field(
                    "startupTaints",
                    TAINTS,
                    "Taints that a DaemonSet removes once the node is set up; pods need not tolerate them."),
            field("expireAfter", DURATION_OR_NEVER, "The age at which a node is replaced. Default: 720h."),
            field("terminationGracePeriod", DURATION, "The longest that a drain may take. Default: no limit."));

    private static final Schema TEMPLATE = object(
            field(
                    "metadata",
                    object(
                            field("labels", new Schema.Entries(LABEL_KEY, LABEL_VALUE, 100), "Labels for every node."),
                            field(
                                    "annotations",
                                    new Schema.Entries(LABEL_KEY, text(), Integer.MAX_VALUE),
                                    "Annotations for every node.")),
                    "What is copied to every node."),
            required("spec", NODE_SPEC, "Which nodes the pool may launch."));

    private static final Schema BUDGET = object(
            field(
                    "nodes",
                    text("(100|[0-9]{1,2})%|[0-9]{1,9}", "a count such as 5, or a share from 0% to 100%")
                            .orUnquoted(),
                    "How many nodes may be going at once. Default: 10%."),
            field(
                    "reasons",
                    listOf(oneOf("Empty", "Drifted", "Underutilized", "Unhealthy"), 50),
                    "What the budget applies to. Default: everything."),
            field(
                    "schedule",
                    text(),
                    "When the budget starts to apply, as a five-field cron schedule. It is in UTC unless the pool or the schedule names a time zone."),
            field(
                    "duration",
                    text("([0-9]+h|[0-9]+m|[0-9]+h[0-9]+m)(0s)?", "hours and minutes, such as 8h or 1h30m"),
                    "How long it then applies."));

    public static final Schema.Fields SPEC = object(
            required("template", TEMPLATE, "What the pool's nodes are like."),
            field(
                    "disruption",
                    object(
                            field(
                                    "consolidationPolicy",
                                    oneOf("WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"),
                                    "Which nodes may be removed to save money. Default: WhenEmptyOrUnderutilized."),
                            field(
                                    "consolidateAfter",
                                    DURATION_OR_NEVER,
                                    "How long a node's pods must have been unchanged first. Default: 0s."),
                            field(
                                    "budgets",
                                    listOf(BUDGET, 50),
                                    "Caps on removals; the strictest that applies wins. Default: 10% of the nodes.")),
                    "When nodes may be removed by choice."),
            field("limits", QUANTITIES, "Caps on the summed capacity of the pool's nodes, by resource, and on nodes."),
            field("weight", integer(1, 100), "Heavier pools are tried first."),
            field("replicas", atLeast(0), "Makes the pool static: it holds this many nodes, whatever is pending."));

    static final Schema.Fields STATUS = object(
            CommonSchema.CONDITIONS,
            field("nodes", atLeast(0), "How many nodes the pool has."),
            field("resources", mapOf(text().orUnquoted()), "The summed capacity of its nodes."),
            field("nodeClassObservedGeneration", atLeast(0), "The generation of the class that was last looked at."));

    private PoolSchema() {}

    /** Where a field belongs that was found elsewhere in a pool. */
    static Optional<String> home(String name) {
        return SPEC.pathOf(name)
                .map(path -> "it belongs at spec." + path)
                .or(() -> ClassSchema.SPEC.pathOf(name).map(path -> "it belongs in the EC2NodeClass, at spec." + path));
    }
}
