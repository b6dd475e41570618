package sh.tenon.core.placement;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.Spread;
import sh.tenon.core.scheduling.Host;

/** A number for each domain of one topology key. */
record Tally(String topologyKey, Map<String, Integer> byDomain) {
    /** Zero for a host that lacks the key. */
    int at(Site site) {
        String domain = site.domain(topologyKey);
        return domain == null ? 0 : byDomain.getOrDefault(domain, 0);
    }

    /** Counts a spread constraint's pods in every domain that has an eligible host, empty domains included. */
    static Tally ofSpread(
            Spread spread, Map<Site, Integer> pods, PodShape shape, List<Spread> keysNeeded, Collection<Site> sites) {
        var counts = new HashMap<String, Integer>();
        for (Site site : sites) {
            Host host = site.host;
            String domain = site.domain(spread.topologyKey());
            if (domain != null
                    && hasKeys(site, keysNeeded)
                    && (!spread.honoursNodeAffinity() || shape.selects(host.name(), host.labels()))
                    && (!spread.honoursTaints() || shape.toleratesAll(host.taints()))) {
                counts.merge(domain, pods.getOrDefault(site, 0), Integer::sum);
            }
        }
        return new Tally(spread.topologyKey(), counts);
    }

    static boolean hasKeys(Site site, List<Spread> spreads) {
        for (Spread spread : spreads) {
            if (site.domain(spread.topologyKey()) == null) return false;
        }
        return true;
    }
}
