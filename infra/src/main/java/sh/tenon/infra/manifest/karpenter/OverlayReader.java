package sh.tenon.infra.manifest.karpenter;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.pool.CapacityRule;
import sh.tenon.core.pool.NodeOverlay;
import sh.tenon.core.pool.PriceRule;
import sh.tenon.core.resource.Resources;
import sh.tenon.infra.manifest.objects.Metadata;
import sh.tenon.infra.manifest.objects.Selectors;
import sh.tenon.infra.manifest.yaml.FieldCursor;

/** The fields of a {@code NodeOverlay}, and the reading of one. */
public final class OverlayReader {
    private static final String NUMBER = "([0-9]{1,9}([.][0-9]{1,12})?|[.][0-9]{1,12})";

    static final Schema.Fields SPEC = Schema.object(
            Schema.required(
                    "requirements",
                    Schema.listOf(PoolSchema.REQUIREMENT, 100),
                    "The offerings that it applies to; [] is all of them."),
            Schema.field(
                    "price",
                    Schema.text(NUMBER, "US dollars an hour, such as \"0.25\""),
                    "Their price, in US dollars an hour."),
            Schema.field(
                    "priceAdjustment",
                    Schema.text(
                            "[+-]" + NUMBER + "|[+]" + NUMBER + "%|-([0-9]{1,2}([.][0-9]{1,12})?|100)%",
                            "a sign, then dollars or a percentage down to -100%, such as \"+0.05\" or \"-20%\""),
                    "What is added to their price, or taken off it."),
            Schema.field(
                    "capacity",
                    PoolSchema.QUANTITIES,
                    "The extended resources and huge pages that their nodes will report."),
            Schema.field("weight", Schema.integer(1, 10_000), "Where overlays overlap, the heaviest applies."));

    private OverlayReader() {}

    public static NodeOverlay read(FieldCursor object) {
        CommonSchema.check(object, SPEC, name -> Optional.empty());
        FieldCursor spec = object.get("spec");
        List<Requirement> requirements = spec.get("requirements")
                .map(field -> field.get("key").text("").equals(Keys.NODE_POOL)
                        ? Selectors.requirement(field)
                        : PoolReader.requirement(field));
        String price = spec.get("price").text("");
        String adjustment = spec.get("priceAdjustment").text("");
        if (!price.isEmpty() && !adjustment.isEmpty())
            spec.get("priceAdjustment").error("cannot be set together with price; remove one of them");
        spec.get("capacity").entries().forEach((resource, amount) -> {
            if (!Resources.extended(resource))
                amount.error(
                        "cannot be declared; name an extended resource such as example.com/fuse, or huge pages such as hugepages-2Mi");
        });
        Map<String, Long> capacity = spec.get("capacity").quantities();
        return new NodeOverlay(
                Metadata.name(object),
                Metadata.generation(object),
                spec.get("weight").integer(0),
                object.report().failed() ? null : rule(requirements, price, adjustment),
                object.report().failed() || capacity.isEmpty()
                        ? null
                        : new CapacityRule(Metadata.name(object), requirements, capacity),
                String.join(" | ", object.report().errors()),
                object.report().ignored());
    }

    private static @Nullable PriceRule rule(List<Requirement> requirements, String price, String adjustment) {
        if (!price.isEmpty()) return new PriceRule(requirements, 0, Double.parseDouble(price));
        if (adjustment.endsWith("%"))
            return new PriceRule(requirements, 1 + Double.parseDouble(adjustment.replace("%", "")) / 100, 0);
        return adjustment.isEmpty() ? null : new PriceRule(requirements, 1, Double.parseDouble(adjustment));
    }
}
