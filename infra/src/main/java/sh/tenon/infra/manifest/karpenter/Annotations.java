package sh.tenon.infra.manifest.karpenter;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.PodNetwork;
import sh.tenon.core.cluster.PodNetworkBuilder;
import sh.tenon.core.pool.DisruptionBudget;
import sh.tenon.core.pool.Headroom;
import sh.tenon.core.pool.PreferencePolicy;
import sh.tenon.core.pool.PriceAdjustments;
import sh.tenon.core.pool.Schedule;
import sh.tenon.core.pool.SleepSchedule;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Yaml;
import tools.jackson.databind.JsonNode;

/**
 * Reads Tenon's own settings of a pool or a class. They are annotations because a cluster's CRDs may be Karpenter's,
 * which have no fields for them.
 */
public final class Annotations {
    public static final String DISCOUNTS = "tenon.sh/discounts";
    static final String NODE_HOURLY_COST = "tenon.sh/node-hourly-cost";
    static final String MIN_SAVING_PER_POD = "tenon.sh/min-saving-per-pod";
    static final String MIN_SAVING_PERCENT = "tenon.sh/min-saving-percent";
    static final String REBALANCE = "tenon.sh/rebalance";
    public static final String REPAIR = "tenon.sh/repair";
    public static final String SPOT_TO_SPOT = "tenon.sh/spot-to-spot";
    public static final String TERMINATE_FIRST = "tenon.sh/terminate-first";
    static final String LOAD_BALANCER_DRAIN = "tenon.sh/load-balancer-drain";
    static final String HEADROOM = "tenon.sh/headroom";

    static final String SLEEP = "tenon.sh/sleep";
    static final String TIME_ZONE = "tenon.sh/time-zone";
    public static final String PREFERENCE_POLICY = "tenon.sh/preference-policy";
    public static final String LAUNCH_TEMPLATE = "tenon.sh/launch-template";
    public static final String POD_NETWORK = "tenon.sh/pod-network";
    static final String MIN_AMI_AGE = "tenon.sh/min-ami-age";

    static final List<String> OF_POOLS = List.of(
            DISCOUNTS,
            NODE_HOURLY_COST,
            MIN_SAVING_PER_POD,
            MIN_SAVING_PERCENT,
            REBALANCE,
            REPAIR,
            SPOT_TO_SPOT,
            TERMINATE_FIRST,
            LOAD_BALANCER_DRAIN,
            HEADROOM,
            SLEEP,
            TIME_ZONE,
            PREFERENCE_POLICY);
    static final List<String> OF_CLASSES = List.of(LAUNCH_TEMPLATE, MIN_AMI_AGE, POD_NETWORK);

    private static final String NUMBER = "\\d{1,9}(?:\\.\\d{1,12})?|\\.\\d{1,12}";
    private static final Pattern DISCOUNT = Pattern.compile(
            "(on-demand|spot|reserved|(?=[a-z-]*\\d)[a-z][a-z0-9-]*(?:/(?:on-demand|spot|reserved))?)\\s*=\\s*("
                    + NUMBER + ")%?");
    static final int MAX_SPARE_PODS = 10_000;
    private static final Schema SPARE_PODS = Schema.listOf(
            Schema.object(
                    Schema.required("pods", Schema.integer(0, MAX_SPARE_PODS), "How many pods to keep room for."),
                    Schema.required("resources", Schema.mapOf(Schema.text()), "What each would request."),
                    Schema.field("schedule", Schema.text(), "When the room is first wanted."),
                    Schema.field("duration", Schema.text(), "For how long.")),
            50);

    private static final Schema SLEEP_SCHEDULE = Schema.object(
            Schema.required("at", Schema.text(), "When the pool goes to sleep."),
            Schema.required("wakeAt", Schema.text(), "When it is to be awake again."),
            Schema.field("lead", Schema.text(), "How long before that its nodes are launched."),
            Schema.field("deadline", Schema.text(), "How long PodDisruptionBudgets may hold pods back."),
            Schema.field("force", Schema.flag(), "Whether protected pods are stopped too."));

    private Annotations() {}

    static void reportUnknown(FieldCursor annotations, List<String> known) {
        annotations.entries().forEach((key, value) -> {
            if (!key.startsWith("tenon.sh/") || known.contains(key)) return;
            String remedy = OF_POOLS.contains(key)
                    ? "; it belongs in the metadata of a NodePool"
                    : OF_CLASSES.contains(key)
                            ? "; it belongs in the metadata of an EC2NodeClass"
                            : DidYouMean.hint(key, known);
            value.ignored("has no effect here" + remedy);
        });
    }

    static PriceAdjustments priceTerms(FieldCursor annotations) {
        FieldCursor field = annotations.get(DISCOUNTS);
        var discounts = new TreeMap<String, Double>();
        for (String entry : field.text("").split("[,\\n]")) {
            if (entry.isBlank()) continue;
            Matcher match = DISCOUNT.matcher(entry.strip());
            if (!match.matches() || Double.parseDouble(match.group(2)) >= 100) {
                field.invalid(
                        entry.strip(),
                        "a family, a capacity type or both, then a percentage under 100, as in m6a=28,on-demand=10,c7g/spot=5");
            } else if (discounts.putIfAbsent(match.group(1), Double.valueOf(match.group(2))) != null) {
                field.error("gives " + match.group(1) + " twice; keep one");
            }
        }
        return PriceAdjustments.of(discounts, requireNonNullElse(dollars(annotations.get(NODE_HOURLY_COST)), 0.0));
    }

    static PreferencePolicy preferencePolicy(FieldCursor field) {
        return switch (field.oneOf("Limited", List.of("Limited", "Respect", "Ignore"))) {
            case "Respect" -> PreferencePolicy.RESPECT;
            case "Ignore" -> PreferencePolicy.IGNORE;
            default -> PreferencePolicy.LIMITED;
        };
    }

    static Set<DisruptionBudget.Reason> terminateFirst(FieldCursor field) {
        var reasons = EnumSet.noneOf(DisruptionBudget.Reason.class);
        for (String word : field.text("").strip().split("\\s*,\\s*", -1)) {
            if (word.equals("Drifted")) reasons.add(DisruptionBudget.Reason.DRIFTED);
            else if (word.equals("Unhealthy")) reasons.add(DisruptionBudget.Reason.UNHEALTHY);
            else if (!word.isEmpty()) field.invalid(word, "Drifted, Unhealthy, or both with a comma between them");
        }
        return reasons;
    }

    static PodNetwork podNetwork(FieldCursor field) {
        String text = field.text("").strip();
        if (text.isEmpty()) return PodNetwork.UNKNOWN;
        if (text.equals("overlay")) return PodNetwork.of(PodNetwork.Kind.OVERLAY);
        PodNetworkBuilder network =
                PodNetwork.of(PodNetwork.Kind.VPC_CNI).with().subnetDiscovery(true);
        for (String word : text.split("\\s*,\\s*", -1)) {
            switch (word) {
                case "vpc-cni" -> {}
                case "prefix-delegation" -> network.prefixDelegation(true);
                case "custom-networking" -> network.customNetworking(true);
                case "security-groups-for-pods" -> network.podSecurityGroups(true);
                default ->
                    field.invalid(
                            word,
                            "overlay alone, or any of vpc-cni, prefix-delegation, custom-networking and security-groups-for-pods with commas between them");
            }
        }
        return network.build();
    }

    static @Nullable Double dollars(FieldCursor field) {
        String text = field.text("").strip();
        if (text.matches(NUMBER)) return Double.valueOf(text);
        if (!text.isEmpty()) field.invalid("US dollars an hour, such as 0.02");
        return null;
    }

    static @Nullable Double percent(FieldCursor field) {
        String text = field.text("").strip().replaceFirst("%$", "");
        if (text.matches(NUMBER) && Double.parseDouble(text) <= 100) return Double.valueOf(text);
        if (field.hasContent()) field.invalid("a percentage from 0 to 100");
        return null;
    }

    /** An entry with an error keeps no room: half of what was meant could cost money around the clock. */
    static List<Headroom> headroom(FieldCursor annotation, String timeZone) {
        List<JsonNode> documents;
        try {
            documents = Yaml.parse(annotation.text(""));
        } catch (IllegalArgumentException e) {
            annotation.error("must hold a YAML or JSON list; in it, " + e.getMessage());
            return List.of();
        }
        var headroom = new ArrayList<Headroom>();
        for (JsonNode document : documents) {
            FieldCursor list = annotation.holding(document);
            int before = list.report().problems();
            SPARE_PODS.check(list, name -> Optional.empty());
            List<Headroom> entries = list.map(item -> new Headroom(
                    item.get("pods").integer(0),
                    new Resources(item.get("resources").quantities()).with(Resources.PODS, 1),
                    PoolReader.window(item, timeZone)));
            if (before == list.report().problems()) headroom.addAll(entries);
        }
        return headroom;
    }

    /** Empty for UTC. A name that is wrong is kept, so that no schedule is read in a zone that was not meant. */
    static String timeZone(FieldCursor field) {
        String name = field.text("").strip();
        if (!name.isEmpty() && Schedule.timeZoneProblem(name).isPresent())
            field.invalid("the name of a time zone, such as Europe/Berlin");
        return name;
    }

    /** With any error, the pool stays awake. */
    static @Nullable SleepSchedule sleep(FieldCursor annotation, String timeZone) {
        if (!annotation.isSet()) return null;
        List<JsonNode> documents;
        try {
            documents = Yaml.parse("---\n" + annotation.text(""));
        } catch (IllegalArgumentException e) {
            annotation.error("must hold YAML or JSON; in it, " + e.getMessage());
            return null;
        }
        if (documents.size() != 1) {
            annotation.invalid("one schedule, such as {at: \"0 19 * * *\", wakeAt: \"0 8 * * mon-fri\"}");
            return null;
        }
        FieldCursor fields = annotation.holding(documents.get(0));
        int before = fields.report().problems();
        SLEEP_SCHEDULE.check(fields, name -> Optional.empty());
        var schedule = new SleepSchedule(
                fields.get("at").text(""),
                fields.get("wakeAt").text(""),
                timeZone,
                requireNonNullElse(fields.get("lead").duration(), SleepSchedule.DEFAULT_LEAD),
                requireNonNullElse(fields.get("deadline").duration(), SleepSchedule.DEFAULT_DEADLINE),
                fields.get("force").isTrue());
        if (before == fields.report().problems())
            schedule.problem().ifPresent(why -> annotation.error("cannot be used: " + why));
        return before == fields.report().problems() ? schedule : null;
    }
}
