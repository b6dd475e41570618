package sh.tenon.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.nodeclass.AmiAlias;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.nodeclass.ResolvedClass;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.port.Definitions;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.infra.manifest.Finding.Severity;
import sh.tenon.infra.manifest.Review;
import sh.tenon.infra.userdata.UserDataCheck;

/** What {@code validate} can say beyond the fields: user data, settings without effect, and pools that fit no type. */
final class OfflineReview implements Review {
    private static final Pattern FIELD_THEN_TEXT = Pattern.compile("(spec[\\w.]*)[,:]? (.*)", Pattern.DOTALL);

    private final Catalog catalog = CatalogFile.bundled();

    @Override
    public List<Remark> of(@Nullable NodePool pool, @Nullable NodeClass nodeClass) {
        var remarks = new ArrayList<Remark>();
        if (nodeClass != null) {
            UserDataCheck.fault(nodeClass, pool)
                    .ifPresent(fault -> remarks.add(about(nodeClass, Severity.ERROR, "spec.userData", fault)));
            for (String note : UserDataCheck.ineffective(nodeClass)) {
                Matcher parts = FIELD_THEN_TEXT.matcher(note);
                remarks.add(
                        parts.matches()
                                ? about(nodeClass, Severity.WARNING, parts.group(1), parts.group(2))
                                : about(nodeClass, Severity.WARNING, "spec", note));
            }
            if (nodeClass.family() == AmiFamily.AL2) {
                AmiAlias.of(nodeClass)
                        .flatMap(alias -> alias.refusal("1.33"))
                        .ifPresent(refusal ->
                                remarks.add(about(nodeClass, Severity.WARNING, "spec.amiSelectorTerms", refusal)));
            }
        }
        if (pool != null && nodeClass != null) {
            lastStraw(pool, OfflineCluster.resolve(nodeClass, catalog))
                    .ifPresent(requirement -> remarks.add(new Remark(
                            Severity.WARNING,
                            Definitions.POOL,
                            pool.name(),
                            "spec.template.spec.requirements",
                            "no instance type in the bundled catalog is left after %s; check its values, unless they are newer than the catalog"
                                    .formatted(requirement))));
        }
        return remarks;
    }

    /** The first requirement that no type passes along with those before it. Zones and the like depend on the account. */
    private static Optional<Requirement> lastStraw(NodePool pool, ResolvedClass nodeClass) {
        List<NodeType> left = nodeClass.typesFor(pool);
        Set<String> ofTypes =
                left.stream().flatMap(type -> type.labels().keySet().stream()).collect(Collectors.toSet());
        for (Requirement requirement : pool.requirements()) {
            if (!ofTypes.contains(requirement.key())
                    || requirement.key().endsWith("/region")
                    || requirement.key().contains("placement-group")) continue;
            left = left.stream()
                    .filter(type -> requirement.admits(type.labels().get(requirement.key())))
                    .toList();
            if (left.isEmpty()) return Optional.of(requirement);
        }
        return Optional.empty();
    }

    private static Remark about(NodeClass nodeClass, Severity severity, String field, String message) {
        return new Remark(severity, Definitions.CLASS, nodeClass.name(), field, message);
    }
}
