package sh.tenon.infra.manifest.karpenter;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.catalog.WellKnownLabels;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Requirement.Operator;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.DisruptionPolicy;
import sh.tenon.core.pool.DisruptionPolicy.Consolidation;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.pool.Schedule;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.objects.Selectors;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Placeholders;

/** Reads a {@code NodePool}. The result means something only if the object's report holds no error. */
public final class PoolReader {
    private static final List<String> CAPACITY_TYPES =
            Arrays.stream(CapacityType.values()).map(CapacityType::label).toList();
    private static final List<String> LIMITS =
            List.of(Resources.CPU, Resources.MEMORY, Resources.EPHEMERAL_STORAGE, Resources.PODS, Resources.NODES);

    private PoolReader() {}

    public static FieldCursor classRef(FieldCursor pool) {
        return pool.get("spec").get("template").get("spec").get("nodeClassRef");
    }

    /** Whether its class is of another group. A group that is nearly Tenon's is a slip, which reading the pool reports. */
    public static boolean isForeign(FieldCursor pool) {
        String group = classRef(pool).get("group").text(ClassSchema.GROUP);
        return !group.contains("/")
                && Placeholders.in(group).isEmpty()
                && !group.equals(PoolSchema.GROUP)
                && DidYouMean.nearest(group, List.of(ClassSchema.GROUP)).isEmpty();
    }

    static NodePool read(FieldCursor pool) {
        CommonSchema.check(pool, PoolSchema.SPEC, PoolSchema::home);
        FieldCursor spec = pool.get("spec");
        // No API server checks annotations, and a slip in one must not stop a pool that has been working.
        FieldCursor annotations = Metadata.annotations(pool).lenient();
        Annotations.reportUnknown(annotations, Annotations.OF_POOLS);
        String name = Metadata.name(pool);
        if (name.length() > 63)
            pool.get("metadata").get("name").invalid("at most 63 characters long, because it becomes a node label");
        classRef(pool).get("group").oneOf(ClassSchema.GROUP, List.of(ClassSchema.GROUP));
        classRef(pool).get("kind").oneOf(KarpenterResources.CLASS, List.of(KarpenterResources.CLASS));
        if (spec.get("replicas").isSet()) checkStatic(spec, annotations);
        String timeZone = Annotations.timeZone(annotations.get(Annotations.TIME_ZONE));
        return NodePool.builder(name, template(spec.get("template")))
                .uid(Metadata.uid(pool, name))
                .generation(Metadata.generation(pool))
                .deleting(Metadata.deletedAt(pool) != null)
                .requirements(requirements(spec.get("template")))
                .weight(spec.get("weight").integer(0))
                .limits(limits(spec.get("limits")))
                .replicas(spec.get("replicas").integer())
                .disruption(disruption(spec.get("disruption"), annotations, timeZone))
                .priceTerms(Annotations.priceTerms(annotations))
                .headroom(
                        spec.get("replicas").isSet()
                                ? List.of()
                                : Annotations.headroom(annotations.get(Annotations.HEADROOM), timeZone))
                .sleep(Annotations.sleep(annotations.get(Annotations.SLEEP), timeZone))
                .rebalances(requireNonNullElse(
                        annotations.get(Annotations.REBALANCE).bool(), true))
                .repairs(requireNonNullElse(annotations.get(Annotations.REPAIR).bool(), true))
                .consolidatesSpotToSpot(requireNonNullElse(
                        annotations.get(Annotations.SPOT_TO_SPOT).bool(), true))
                .loadBalancerDrain(
                        annotations.get(Annotations.LOAD_BALANCER_DRAIN).duration())
                .terminatesFirst(Annotations.terminateFirst(annotations.get(Annotations.TERMINATE_FIRST)))
                .preferencePolicy(Annotations.preferencePolicy(annotations.get(Annotations.PREFERENCE_POLICY)))
                .ignoredFields(pool.report().ignored())
                .build();
    }

    /** The {@code schedule} and {@code duration} of a budget or of headroom; null if there are none, or on an error. */
    static @Nullable Schedule window(FieldCursor holder, String timeZone) {
        String schedule = holder.get("schedule").textIfAny();
        Duration duration =
                holder.get("duration").hasContent() ? holder.get("duration").duration() : null;
        if ((schedule != null) != holder.get("duration").hasContent()) {
            holder.get(schedule == null ? "schedule" : "duration")
                    .error("is missing; give both schedule and duration, or neither");
        }
        if (schedule == null || duration == null) return null;
        var window = new Schedule(schedule, duration).in(timeZone);
        if (window.problem().isEmpty()) return window;
        holder.get("schedule")
                .invalid(
                        "a cron schedule of five fields in a known time zone, such as \"0 9 * * mon-fri\" or \"CRON_TZ=Europe/Berlin 0 9 * * *\"");
        return null;
    }

    private static NodeTemplate template(FieldCursor template) {
        FieldCursor spec = template.get("spec");
        template.get("metadata").get("labels").entries().forEach((key, label) -> NodeLabels.check(label, key));
        Annotations.reportUnknown(Metadata.annotations(template), List.of());
        var slots = new HashSet<String>();
        Function<FieldCursor, Taint> taints = field -> {
            Taint taint = Selectors.taint(field);
            if (!slots.add(taint.key() + ":" + taint.effect())) {
                field.error("repeats the key and effect of " + taint
                        + "; keep one, among taints and startupTaints together");
            }
            if (field.get("timeAdded").isSet()) field.get("timeAdded").ignored("has no effect; remove it");
            return taint;
        };
        var labels = new TreeMap<>(Metadata.labels(template));
        labels.remove(Keys.KARPENTER_NODE_CLASS);
        return new NodeTemplate(
                spec.get("nodeClassRef").get("name").text(""),
                labels,
                Metadata.annotations(template).textMap(),
                spec.get("taints").map(taints),
                spec.get("startupTaints").map(taints),
                durationOrNever(spec.get("expireAfter"), Duration.ofDays(30)),
                spec.get("terminationGracePeriod").duration());
    }

    /** As in Karpenter, a label that describes the instance is also a requirement: the node must be what it is labelled. */
    private static List<Requirement> requirements(FieldCursor template) {
        List<Requirement> written = template.get("spec").get("requirements").map(PoolReader::requirement);
        var all = new ArrayList<>(written);
        template.get("metadata").get("labels").entries().forEach((key, label) -> {
            String value = label.text("");
            if (key.equals(Keys.KARPENTER_NODE_CLASS))
                label.ignored("is not put on Tenon's nodes; select them by " + Keys.NODE_CLASS);
            else if (WellKnownLabels.includes(key)) all.add(Requirement.in(key, value));
            if (Placeholders.in(value).isPresent()) return;
            if (key.equals(Keys.CAPACITY_TYPE)) label.oneOf("", CAPACITY_TYPES);
            for (Requirement requirement : written) {
                if (!requirement.key().equals(key)
                        || Placeholders.in(requirement.toString()).isPresent()) continue;
                if (!requirement.admits(value)) {
                    label.error(
                            "is %s, which the requirement %s rules out, so no node could be launched; change one of them"
                                    .formatted(FieldCursor.quote(value), requirement));
                } else if (requirement.minValues() > 1) {
                    label.error("allows one value, and the requirement on this key has minValues %d; remove one of them"
                            .formatted(requirement.minValues()));
                }
            }
        });
        return List.copyOf(all);
    }

    static Requirement requirement(FieldCursor field) {
        int before = field.report().problems();
        Requirement requirement = Selectors.requirement(field);
        NodeLabels.check(field.get("key"), requirement.key());
        if (requirement.key().equals(Keys.KARPENTER_NODE_CLASS))
            requirement = new Requirement(
                    Keys.NODE_CLASS, requirement.operator(), requirement.values(), requirement.minValues());
        if (before != field.report().problems()) return requirement;
        FieldCursor values = field.get("values");
        switch (requirement.operator()) {
            case IN, NOT_IN -> values.items().forEach(PoolReader::checkValue);
            case EXISTS, DOES_NOT_EXIST -> {
                if (values.hasContent())
                    values.ignored("has no effect with this operator; remove it, or use In or NotIn");
            }
            case GT, LT, GTE, LTE -> {
                if (requirement.values().size() != 1)
                    values.error("must hold exactly one whole number with this operator");
                else if (!requirement.values().get(0).matches("\\d{1,18}"))
                    values.items().get(0).invalid("a whole number of zero or more");
            }
        }
        if (requirement.operator() != Operator.IN) return requirement;
        long distinct = requirement.values().stream().distinct().count();
        if (distinct == 0) {
            values.error("is empty, so no node could pass; list at least one value, or use Exists");
        } else if (requirement.minValues() > distinct) {
            field.get("minValues")
                    .error("is more than the " + distinct + " different values listed; lower it, or list more");
        }
        if (requirement.key().equals(Keys.CAPACITY_TYPE)) checkCapacityTypes(values);
        return requirement;
    }

    /** In a file, a placeholder here gets the schema's warning: the API server would take it. */
    private static void checkValue(FieldCursor value) {
        String text = value.text("");
        if (value.report().inCluster() || Placeholders.in(text).isEmpty()) CommonSchema.LABEL_VALUE.check(value, text);
    }

    private static void checkCapacityTypes(FieldCursor values) {
        boolean usable = values.texts().stream()
                .anyMatch(text ->
                        CAPACITY_TYPES.contains(text) || Placeholders.in(text).isPresent());
        for (FieldCursor value : values.items()) {
            String text = value.text("");
            if (!usable) value.oneOf("", CAPACITY_TYPES);
            else if (!CAPACITY_TYPES.contains(text) && Placeholders.in(text).isEmpty()) {
                value.ignored(FieldCursor.quote(text) + " is no capacity type, and has no effect"
                        + DidYouMean.hint(text, CAPACITY_TYPES));
            }
        }
    }

    private static Map<String, Long> limits(FieldCursor limits) {
        limits.entries().forEach((resource, limit) -> {
            if (!LIMITS.contains(resource) && !resource.contains("/") && !resource.startsWith("hugepages-")) {
                limit.ignored(
                        "is no resource that nodes have, so it limits nothing" + DidYouMean.hint(resource, LIMITS));
            }
        });
        return limits.quantities();
    }

    private static void checkStatic(FieldCursor spec, FieldCursor annotations) {
        if (spec.get("weight").isSet())
            spec.get("weight").error("cannot be set together with replicas; remove one of them");
        spec.get("limits").entries().forEach((resource, limit) -> {
            if (!resource.equals(Resources.NODES))
                limit.error("cannot be set together with replicas, where only limits.nodes applies; remove it");
        });
        if (annotations.get(Annotations.HEADROOM).isSet()) {
            annotations.get(Annotations.HEADROOM).ignored("has no effect on a pool with replicas; remove one of them");
        }
    }

    private static DisruptionPolicy disruption(FieldCursor field, FieldCursor annotations, String timeZone) {
        Consolidation consolidation = switch (field.get("consolidationPolicy").text("")) {
            case "WhenEmpty" -> Consolidation.WHEN_EMPTY;
            case "Balanced" -> Consolidation.BALANCED;
            default -> Consolidation.WHEN_EMPTY_OR_UNDERUTILIZED;
        };
        return new DisruptionPolicy(
                consolidation,
                durationOrNever(field.get("consolidateAfter"), Duration.ZERO),
                field.get("budgets").isSet()
                        ? field.get("budgets").map(budget -> budget(budget, timeZone))
                        : DisruptionPolicy.DEFAULT.budgets(),
                Annotations.dollars(annotations.get(Annotations.MIN_SAVING_PER_POD)),
                Annotations.percent(annotations.get(Annotations.MIN_SAVING_PERCENT)));
    }

    /** A schedule that cannot be read stops all removals, and no launch. */
    private static DisruptionBudget budget(FieldCursor field, String timeZone) {
        int before = field.report().problems();
        Schedule window = window(field.lenient(), timeZone);
        if (before != field.report().problems()) {
            field.report().ignore(field, "allows no disruption until its schedule is corrected");
            return new DisruptionBudget(0, false, Set.of(), null);
        }
        var reasons = EnumSet.noneOf(DisruptionBudget.Reason.class);
        for (String reason : field.get("reasons").texts()) {
            Arrays.stream(DisruptionBudget.Reason.values())
                    .filter(known -> known.name().equalsIgnoreCase(reason))
                    .forEach(reasons::add);
        }
        String nodes = field.get("nodes").text("10%");
        String digits = nodes.replace("%", "");
        return new DisruptionBudget(
                digits.matches("\\d{1,9}") ? Integer.parseInt(digits) : 0, nodes.endsWith("%"), reasons, window);
    }

    private static @Nullable Duration durationOrNever(FieldCursor field, Duration fallback) {
        if (!field.hasContent()) return fallback;
        return field.text("").equals(PoolSchema.NEVER) ? null : field.duration();
    }
}
