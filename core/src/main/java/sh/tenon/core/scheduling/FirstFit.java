package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Pod;

/**
 * Places pods one at a time under every rule, as Karpenter's packing rule does: largest first, on a host, else on the new
 * node with the fewest pods that some type can still hold, else on a node of its own. Price decides nothing here but
 * which of equal pools opens a node, and whether a pod may ride in a lighter pool.
 *
 * <p> What it settles (hosts, domains, preferences) the {@link Repacker} keeps.
 */
final class FirstFit {
    /** Where a pod can go: a host, or a stance and a quote for a node that is open already or is not yet. */
    private sealed interface Spot {}

    private record OnHost(Berth berth) implements Spot {}

    private record OnNode(@Nullable Draft draft, Stance stance, Quote quote) implements Spot {}

    /** How a pass may place pods. */
    private enum Reach {
        /** Waiting pods only, on hosts only, as kube-scheduler will before any new node is there. */
        HOSTS,
        /** Anywhere, but a pod that would like the company of others waits for them to be placed. */
        PATIENT,
        ANYWHERE
    }

    final Market market;
    final Rulebook rulebook;
    final Map<String, String> placements = new TreeMap<>();
    Limits limits;
    /** Fewest pods first. */
    List<Draft> drafts = new ArrayList<>();

    private final List<Berth> open;
    private final Map<Group, Integer> unplaced = new LinkedHashMap<>();
    private int seated;
    // Hosts and drafts before these two can take no more pods of the group and terms that were tried last.
    private int firstBerth;
    private int firstDraft;
    private @Nullable Terms triedTerms;

    FirstFit(Market market, boolean byPriority) {
        this.market = market;
        List<Berth> berths =
                market.hosts.stream().map(host -> new Berth(host, market)).toList();
        open = berths.stream().filter(berth -> berth.host.open()).toList();
        rulebook = new Rulebook(market, berths);
        limits = market.newLimits();
        // Pods that must share a node go first, before others have filled it.
        Set<Group> attached = market.groups.stream().filter(rulebook::attached).collect(Collectors.toSet());
        Comparator<Group> attachedFirst = Comparator.comparing(group -> !attached.contains(group));
        market.groups.stream()
                .sorted(Comparator.<Group>comparingLong(group -> byPriority ? -(long) group.shape.priority() : 0)
                        .thenComparing(attachedFirst))
                .forEach(group -> unplaced.put(group, group.pods.size()));
        if (!open.isEmpty()) passes(Reach.HOSTS);
        passes(Reach.PATIENT);
        passes(Reach.ANYWHERE);
    }

    /** The pods that have no place, by group. */
    Map<Group, List<Pod>> unplaced() {
        var pods = new LinkedHashMap<Group, List<Pod>>();
        unplaced.forEach(
                (group, left) -> pods.put(group, group.pods.subList(group.pods.size() - left, group.pods.size())));
        return pods;
    }

    /** Takes the same pods on other nodes, and says whether what that frees has let more pods in. */
    boolean resumeWith(List<Draft> repacked) {
        drafts = new ArrayList<>(repacked);
        drafts.sort(Comparator.comparingInt(draft -> draft.seats.size()));
        limits = market.newLimits();
        drafts.forEach(draft -> limits.take(draft.quote));
        return passes(Reach.ANYWHERE);
    }

    /** Goes round until nothing more is placed, since one pod's place can open the way for another's. */
    private boolean passes(Reach reach) {
        boolean any = false;
        for (boolean progress = true; progress && !unplaced.isEmpty(); any |= progress) {
            progress = false;
            for (var entry : unplaced.entrySet()) {
                int left = place(entry.getKey(), entry.getValue(), reach);
                progress |= left < entry.getValue();
                entry.setValue(left);
            }
            unplaced.values().removeIf(left -> left == 0);
        }
        return any;
    }

    /** Places as many as it can of the group's last pods, and returns how many are left. */
    private int place(Group group, int waiting, Reach reach) {
        if (reach == Reach.HOSTS && group.moving) return waiting;
        List<Rule> preferred = rulebook.rules(group).preferred();
        boolean relaxes = !preferred.isEmpty()
                && (reach != Reach.PATIENT || group.shape.preferredPodAffinity().isEmpty());
        Terms terms = rulebook.terms(group, preferred);
        triedTerms = null;
        int left = waiting;
        for (; left > 0; left--) {
            Spot spot = find(group, terms, reach);
            if (spot == null && relaxes) {
                terms = relax(group, preferred, reach);
                spot = find(group, terms, reach);
            }
            if (spot == null) break;
            commit(group.pods.get(group.pods.size() - left), group, spot);
        }
        return left;
    }

    /** Keeps each preference, heaviest first, that can be had together with those kept before it. */
    private Terms relax(Group group, List<Rule> preferred, Reach reach) {
        var kept = new ArrayList<Rule>();
        for (Rule rule : preferred) {
            kept.add(rule);
            if (find(group, rulebook.terms(group, kept), reach) == null) kept.remove(kept.size() - 1);
        }
        return rulebook.terms(group, kept);
    }

    private @Nullable Spot find(Group group, Terms terms, Reach reach) {
        if (!terms.equals(triedTerms)) {
            firstBerth = 0;
            firstDraft = 0;
            triedTerms = terms;
        }
        Spot spot = onHost(group, terms, reach == Reach.HOSTS);
        if (spot != null || reach == Reach.HOSTS) return spot;
        List<Stance> stances = terms.openStances();
        if (stances.isEmpty()) return null;
        OnNode shared = onDraft(group, terms, stances);
        if (shared != null && !terms.founding() && !couldBeOutranked(shared)) return shared;
        OnNode alone = onNewNode(group, terms, stances);
        if (shared == null || alone == null) return alone == null ? shared : alone;
        if (terms.founding()) return alone;
        if (!outranks(alone.quote().lane(), shared)) return shared;
        for (Draft draft : drafts) {
            OnNode beside = terms.admits(draft.company) ? on(draft, group, stances) : null;
            if (beside != null && !outranks(alone.quote().lane(), beside)) return beside;
        }
        return alone;
    }

    private boolean couldBeOutranked(OnNode spot) {
        for (Menu menu : spot.stance().unsettled) {
            if (!menu.isEmpty() && outranks(menu.lane, spot)) return true;
        }
        return false;
    }

    /**
     * Whether a new node in the lane comes before the spot. A reservation is paid for already, so it comes before any room
     * that is not; a heavier pool comes before making a lighter pool's node dearer.
     */
    private static boolean outranks(Lane lane, OnNode spot) {
        Lane other = spot.quote().lane();
        int heavier = lane.pool().weight() - other.pool().weight();
        if (heavier >= 0 && lane.is(CapacityType.RESERVED) && !other.is(CapacityType.RESERVED)) return true;
        return heavier > 0
                && spot.draft() != null
                && spot.quote().cost() > spot.draft().quote.cost();
    }

    private @Nullable Spot onHost(Group group, Terms terms, boolean asItStands) {
        for (int i = firstBerth; i < open.size(); i++) {
            Berth berth = open.get(i);
            if (!berth.hasRoomFor(group)
                    || !terms.allHold(rule -> rule.relents() || rule.admits(berth.host, asItStands))) {
                if (i == firstBerth) firstBerth++;
            } else if (terms.allHold(rule -> !rule.relents() || rule.admits(berth.host, asItStands))) {
                return new OnHost(berth);
            }
        }
        return null;
    }

    private @Nullable OnNode onDraft(Group group, Terms terms, List<Stance> stances) {
        for (int i = firstDraft; i < drafts.size(); i++) {
            Draft draft = drafts.get(i);
            boolean possible = Amounts.fitsBeside(
                            group.request, draft.load, draft.quote.menu().most())
                    && terms.admits(draft.company);
            OnNode spot = possible ? on(draft, group, stances) : null;
            if (spot != null) return spot;
            if (i == firstDraft
                    && (!possible || stances.size() == terms.stances().size())) firstDraft++;
        }
        return null;
    }

    private @Nullable OnNode on(Draft draft, Group group, List<Stance> stances) {
        Quote now = draft.quote;
        for (Stance stance : stances) {
            Menu menu = now.menu().and(stance.menu(now.lane()));
            if (menu.equals(now.menu()) && Amounts.fitsBeside(group.request, draft.load, now.room())) {
                return new OnNode(draft, stance, now);
            }
            if (!Amounts.fitsBeside(group.request, draft.load, menu.most())) continue;
            Quote quote = limits.quote(menu, Amounts.sum(draft.load, group.request), now);
            if (quote != null) return new OnNode(draft, stance, quote);
        }
        return null;
    }

    private @Nullable OnNode onNewNode(Group group, Terms terms, List<Stance> stances) {
        if (!terms.admits(new Company())) return null;
        OnNode best = null;
        Home bestHome = null;
        for (Stance stance : stances) {
            for (Home home : Home.of(stance.menus, group.request)) {
                int order = bestHome == null ? -1 : Home.TIER.compare(home, bestHome);
                if (order == 0 && best != null) order = terms.crowding(stance) - terms.crowding(best.stance());
                if (order > 0) break;
                Quote quote = limits.quote(home.menu(), group.request, null);
                if (quote != null
                        && (best == null
                                || order < 0
                                || quote.cost() < best.quote().cost())) {
                    best = new OnNode(null, stance, quote);
                    bestHome = home;
                }
            }
        }
        return best;
    }

    private void commit(Pod pod, Group group, Spot spot) {
        if (spot instanceof OnHost onHost) {
            onHost.berth().take(group);
            placements.put(pod.key(), onHost.berth().host.name());
            rulebook.count(group, axis -> axis.domain(onHost.berth().host));
            return;
        }
        OnNode onNode = (OnNode) spot;
        Draft draft = onNode.draft();
        int from = drafts.size();
        if (draft == null) {
            draft = new Draft(onNode.quote());
            drafts.add(draft);
        } else {
            limits.release(draft.quote);
            draft.quote = onNode.quote();
            from = firstDraft + drafts.subList(firstDraft, drafts.size()).indexOf(draft);
            if (from < firstDraft) from = drafts.indexOf(draft);
        }
        limits.take(draft.quote);
        draft.seat(new Seat(pod, seated++, onNode.stance(), group.request));
        reorder(draft, from);
        rulebook.count(group, axis -> axis.perNode() ? null : onNode.stance().domain(axis));
    }

    /** Moves a draft that has gained a pod to where a stable sort would put it. */
    private void reorder(Draft draft, int from) {
        int pods = draft.seats.size();
        int at = from;
        for (; at > 0 && drafts.get(at - 1).seats.size() > pods; at--) drafts.set(at, drafts.get(at - 1));
        for (; at + 1 < drafts.size() && drafts.get(at + 1).seats.size() < pods; at++) {
            drafts.set(at, drafts.get(at + 1));
        }
        drafts.set(at, draft);
        firstDraft = Math.min(firstDraft, Math.min(at, from));
    }
}
