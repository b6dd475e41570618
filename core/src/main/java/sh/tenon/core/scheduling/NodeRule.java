package sh.tenon.core.scheduling;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.Words;
import sh.tenon.core.cluster.NodeTerm;
import sh.tenon.core.cluster.PodShape;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.pool.NodePool;

/** The rules that look at the node alone. */
interface NodeRule extends Rule {
    /** @param softly whether {@code PreferNoSchedule} keeps the pod off too */
    record Tolerating(List<Toleration> tolerations, boolean softly) implements NodeRule {
        @Nullable
        Taint untolerated(List<Taint> taints) {
            for (Taint taint : taints) {
                if ((softly || taint.effect() != Taint.Effect.PREFER_NO_SCHEDULE)
                        && tolerations.stream().noneMatch(toleration -> toleration.tolerates(taint))) {
                    return taint;
                }
            }
            return null;
        }

        @Override
        public boolean admits(Host host, boolean asItStands) {
            return untolerated(host.taints()) == null;
        }

        @Override
        public void narrow(Shelf shelf, BitSet offers) {
            if (untolerated(shelf.pool.template().taints()) != null) offers.clear();
        }

        @Override
        public String miss(Shelf shelf, BitSet offers) {
            return miss(shelf.pool);
        }

        String miss(NodePool pool) {
            return "does not tolerate the taint %s of pool %s"
                    .formatted(untolerated(pool.template().taints()), pool.name());
        }
    }

    /**
     * A node selector, a node affinity or a volume's topology.
     *
     * @param terms alternatives
     * @param source what sets the rule, in words
     */
    record Selecting(List<NodeTerm> terms, String source) implements NodeRule {
        @Override
        public boolean admits(Host host, boolean asItStands) {
            return NodeTerm.anyMatches(terms, host.name(), host.labels());
        }

        @Override
        public void narrow(Shelf shelf, BitSet offers) {
            offers.and(shelf.selecting(Map.of(), terms));
        }

        /** Tells of the term that gets furthest. */
        @Override
        public String miss(Shelf shelf, BitSet offers) {
            String nearest = "its %s matches no new node".formatted(source);
            int furthest = -1;
            for (NodeTerm term : terms) {
                BitSet left = (BitSet) offers.clone();
                for (int passed = 0; passed < term.requirements().size(); passed++) {
                    Requirement requirement = term.requirements().get(passed);
                    if (!left.intersects(shelf.meeting(requirement))) {
                        if (passed > furthest) nearest = miss(requirement, shelf, left);
                        furthest = Math.max(furthest, passed);
                        break;
                    }
                    left.and(shelf.meeting(requirement));
                }
                if (furthest < 0 && !term.nameRequirements().isEmpty()) {
                    nearest = "its %s needs %s, which no new node meets"
                            .formatted(source, term.nameRequirements().get(0));
                }
            }
            return nearest;
        }

        private String miss(Requirement requirement, Shelf shelf, BitSet offers) {
            if (requirement.key().equals(Keys.HOSTNAME)) {
                return "its %s needs %s, which no new node meets".formatted(source, requirement);
            }
            List<String> values = shelf.column(requirement.key()).entrySet().stream()
                    .filter(value -> !value.getKey().equals(Shelf.ABSENT)
                            && value.getValue().intersects(offers))
                    .map(Map.Entry::getKey)
                    .toList();
            return "its %s needs %s; pool %s %s"
                    .formatted(
                            source,
                            requirement,
                            shelf.pool.name(),
                            values.isEmpty() ? "has no such label" : "offers " + Words.some(values));
        }
    }

    /** Keeps a pod off new nodes on which a DaemonSet's anti-affinity would be broken by it. */
    record Unwelcome(PodShape daemon, String name) implements NodeRule {
        @Override
        public boolean admits(Host host, boolean asItStands) {
            return true;
        }

        @Override
        public void narrow(Shelf shelf, BitSet offers) {
            offers.andNot(shelf.running(daemon::equals));
        }

        @Override
        public String miss(Shelf shelf, BitSet offers) {
            return "the anti-affinity of DaemonSet %s keeps it off the nodes of pool %s"
                    .formatted(name, shelf.pool.name());
        }
    }
}
