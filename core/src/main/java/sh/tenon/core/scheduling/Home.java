package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * A menu on which a node could be opened for a request. Homes of one tier compete on price; a later tier is used only
 * when the earlier ones cannot be.
 */
record Home(Menu menu, boolean specialised) {
    /** By pool weight, then ordinary types before metal and accelerated ones, then reserved, spot and on-demand. */
    static final Comparator<Home> TIER = Comparator.<Home>comparingInt(home -> -home.weight())
            .thenComparing(Home::specialised)
            .thenComparing(home -> home.menu.lane.shelf.capacityType);

    int weight() {
        return menu.lane.pool().weight();
    }

    /** The like home on the lane's menu among these, which allows all that this one does. */
    Home widened(List<Menu> menus) {
        return new Home(menus.get(menu.lane.number).like(menu, specialised), specialised);
    }

    /** The homes that the menus give a request, best tier first. */
    static List<Home> of(List<Menu> menus, long[] request) {
        var homes = new ArrayList<Home>();
        for (Menu menu : menus) {
            if (menu.isEmpty()) continue;
            Menu ordinary = menu.ordinary().around(request);
            if (ordinary != null && (menu.lane.varieties.isEmpty() || ordinary.quote(request) != null)) {
                homes.add(new Home(ordinary, false));
                continue;
            }
            Menu any = menu.around(request);
            if (any != null && any.quote(request) != null) homes.add(new Home(any, true));
        }
        homes.sort(TIER);
        return homes;
    }

    /** Those that share the tier of the one at an index, from there on. */
    static List<Home> tierAt(List<Home> homes, int index) {
        int end = index;
        while (end < homes.size() && TIER.compare(homes.get(index), homes.get(end)) == 0) end++;
        return homes.subList(index, end);
    }
}
