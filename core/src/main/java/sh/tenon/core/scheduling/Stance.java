package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Terms, with a domain settled on each axis on which the pod is counted or has a rule. While a pod keeps its stance it can
 * be moved between new nodes at will: no rule but those of the node itself can tell.
 */
final class Stance {
    final Terms terms;
    final Map<Axis, String> domains;
    /** By lane. */
    final List<Menu> menus;
    /** By lane, before the domains were settled. */
    final List<Menu> unsettled;

    Stance(Terms terms, Map<Axis, String> domains, List<Menu> menus, List<Menu> unsettled) {
        this.terms = terms;
        this.domains = domains;
        this.menus = menus;
        this.unsettled = unsettled;
    }

    Menu menu(Lane lane) {
        return menus.get(lane.number);
    }

    String domain(Axis axis) {
        return domains.getOrDefault(axis, Shelf.ABSENT);
    }

    /** One stance for each domain of the axis that has an offer. */
    List<Stance> split(Axis axis) {
        var byDomain = new TreeMap<String, List<Menu>>();
        for (Menu menu : menus) {
            if (menu.isEmpty()) continue;
            axis.domains(menu.lane.shelf).forEach((domain, inside) -> {
                if (!inside.intersects(menu.offers)) return;
                byDomain.computeIfAbsent(domain, unused -> nothing()).set(menu.lane.number, menu.only(inside));
            });
        }
        var stances = new ArrayList<Stance>();
        byDomain.forEach((domain, narrowed) -> {
            var settled = new HashMap<>(domains);
            settled.put(axis, domain);
            stances.add(new Stance(terms, settled, narrowed, unsettled));
        });
        return stances;
    }

    private List<Menu> nothing() {
        return menus.stream()
                .map(menu -> menu.lane.menu(new BitSet()))
                .collect(Collectors.toCollection(ArrayList::new));
    }
}
