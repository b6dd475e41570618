package sh.tenon.core.placement;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.cluster.HostPort;
import sh.tenon.core.cluster.NodeTerm;
import sh.tenon.core.cluster.Pod;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.PodTerm;
import sh.tenon.core.cluster.Selector;
import sh.tenon.core.cluster.Spread;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.placement.Refusal.Rule;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.scheduling.Host;

/** kube-scheduler's default filters for one shape of pod. What does not depend on the host is worked out once. */
final class Filters {
    private static final Refusal CLOSED = new Refusal(Rule.CLOSED, "");
    private static final Refusal NOT_SELECTED = new Refusal(Rule.NODE_AFFINITY, "");
    private static final Refusal NO_CPU = new Refusal(Rule.RESOURCES, Resources.CPU);
    private static final Refusal NO_MEMORY = new Refusal(Rule.RESOURCES, Resources.MEMORY);

    /** A required spread: a domain may take the pod while it holds no more than {@code most}. */
    private record Ceiling(Tally pods, int most) {}

    private final PodShape shape;
    private final Storage storage;
    private final long millicores;
    private final long bytes;
    private final List<Ceiling> ceilings = new ArrayList<>();
    private final List<Tally> wanted = new ArrayList<>();
    private final List<Tally> shunned = new ArrayList<>();
    private final List<Tally> bans;
    private final boolean firstOfItsGroup;

    Filters(PodShape shape, Collection<Site> sites, Census census, Storage storage) {
        this.shape = shape;
        this.storage = storage;
        millicores = shape.requests().millicores();
        bytes = shape.requests().memoryBytes();
        List<Spread> required =
                shape.spreads().stream().filter(Spread::required).toList();
        for (Spread spread : required) {
            // An empty selector matches every pod, the incoming one too, yet kube-scheduler counts none for it.
            Map<Site, Integer> counted = spread.selector().equals(Selector.EVERYTHING)
                    ? Map.of()
                    : census.bySite(new Census.Selected(shape.namespace(), spread.selector()));
            Tally pods = Tally.ofSpread(spread, counted, shape, required, sites);
            int fewest = pods.byDomain().size() < Math.max(1, spread.minDomains())
                    ? 0
                    : Collections.min(pods.byDomain().values());
            int itself = spread.selector().matches(shape.labels()) ? 1 : 0;
            ceilings.add(new Ceiling(pods, fewest + spread.maxSkew() - itself));
        }
        for (PodTerm term : shape.podAffinity()) {
            var company = new Census.Matching(shape.podAffinity());
            wanted.add(new Tally(term.topologyKey(), census.byDomain(company, term.topologyKey())));
        }
        firstOfItsGroup = wanted.stream().allMatch(tally -> tally.byDomain().isEmpty())
                && shape.podAffinity().stream().allMatch(term -> census.matches(term, shape));
        for (PodTerm term : shape.podAntiAffinity()) {
            var rivals = new Census.Matching(List.of(term));
            shunned.add(new Tally(term.topologyKey(), census.byDomain(rivals, term.topologyKey())));
        }
        bans = census.bansOn(shape);
    }

    /** The first rule that keeps the pod off the host, or null. */
    @Nullable
    Refusal refusal(Site site) {
        Host host = site.host;
        if (!host.open()) return CLOSED;
        for (Taint taint : host.taints()) {
            if (taint.effect() != Taint.Effect.PREFER_NO_SCHEDULE && !shape.tolerates(taint)) {
                return new Refusal(Rule.TAINT, taint.toString());
            }
        }
        if (!shape.selects(host.name(), host.labels())) return NOT_SELECTED;
        Refusal refusal = resources(site);
        if (refusal == null) refusal = ports(site);
        if (refusal == null) refusal = volumes(site);
        return refusal != null ? refusal : topology(site);
    }

    private @Nullable Refusal resources(Site site) {
        if (millicores > 0 && millicores > site.millicores - site.usedMillicores) return NO_CPU;
        if (bytes > 0 && bytes > site.bytes - site.usedBytes) return NO_MEMORY;
        for (var asked : shape.requests().amounts().entrySet()) {
            if (asked.getValue() > site.free(asked.getKey())) return new Refusal(Rule.RESOURCES, asked.getKey());
        }
        return null;
    }

    private @Nullable Refusal ports(Site site) {
        for (HostPort port : shape.hostPorts()) {
            for (Pod other : site.pods.values()) {
                if (other.shape().hostPorts().stream().anyMatch(port::conflictsWith)) {
                    return new Refusal(Rule.HOST_PORT, port.port() + "/" + port.protocol());
                }
            }
        }
        return null;
    }

    private @Nullable Refusal volumes(Site site) {
        if (shape.volumeClaims().isEmpty()) return null;
        Host host = site.host;
        for (String name : shape.volumeClaims()) {
            boolean reachable = storage.claim(shape.namespace(), name)
                    .filter(claim -> claim.problem() == null)
                    .filter(claim -> NodeTerm.anyMatches(claim.topology(), host.name(), host.labels()))
                    .isPresent();
            if (!reachable) return new Refusal(Rule.VOLUME, name);
        }
        for (var limit : new TreeMap<>(host.volumeLimits()).entrySet()) {
            var attached = new HashSet<String>();
            site.pods.values().forEach(pod -> attach(pod.shape(), limit.getKey(), attached));
            int before = attached.size();
            attach(shape, limit.getKey(), attached);
            if (attached.size() > before && attached.size() > limit.getValue()) {
                return new Refusal(Rule.VOLUME_LIMIT, limit.getKey());
            }
        }
        return null;
    }

    private void attach(PodShape user, String driver, Set<String> attached) {
        for (String name : user.volumeClaims()) {
            storage.claim(user.namespace(), name)
                    .filter(claim -> claim.driver().equals(driver))
                    .ifPresent(claim ->
                            attached.add(requireNonNullElse(claim.volumeName(), user.namespace() + "/" + name)));
        }
    }

    private @Nullable Refusal topology(Site site) {
        for (Ceiling ceiling : ceilings) {
            String key = ceiling.pods().topologyKey();
            if (site.domain(key) == null || ceiling.pods().at(site) > ceiling.most()) {
                return new Refusal(Rule.SPREAD, key);
            }
        }
        for (Tally company : wanted) {
            if (site.domain(company.topologyKey()) == null || (company.at(site) == 0 && !firstOfItsGroup)) {
                return new Refusal(Rule.POD_AFFINITY, company.topologyKey());
            }
        }
        for (Tally rivals : shunned) {
            if (rivals.at(site) > 0) return new Refusal(Rule.POD_ANTI_AFFINITY, rivals.topologyKey());
        }
        for (Tally ban : bans) {
            if (ban.at(site) > 0) return new Refusal(Rule.OTHERS_ANTI_AFFINITY, ban.topologyKey());
        }
        return null;
    }
}
