package sh.tenon.core.scheduling.constraint;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.cluster.NodeSelectorTerm;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Requirement;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.cluster.Toleration;
import sh.tenon.core.pool.NodePool;
import sh.tenon.core.scheduling.index.OfferingIndex;
import sh.tenon.core.scheduling.model.StateNode;

/** The constraints that look only at the node: taints, node selectors, node affinity and a volume's topology. */
public interface NodeConstraint extends Constraint {
    /** @param softly whether {@code PreferNoSchedule} keeps the pod off too */
    record TaintToleration(List<Toleration> tolerations, boolean softly) implements NodeConstraint {
        @Nullable
        public Taint untolerated(List<Taint> taints) {
            for (Taint taint : taints) {
                if ((softly || taint.effect() != Taint.Effect.PREFER_NO_SCHEDULE)
                        && tolerations.stream().noneMatch(toleration -> toleration.tolerates(taint))) {
                    return taint;
                }
            }
            return null;
        }

        @Override
        public boolean admits(StateNode host, boolean asItStands) {
            return untolerated(host.taints()) == null;
        }

        @Override
        public void narrow(OfferingIndex index, BitSet offers) {
            if (untolerated(index.pool.template().taints()) != null) offers.clear();
        }

        @Override
        public String miss(OfferingIndex index, BitSet offers) {
            return miss(index.pool);
        }

        public String miss(NodePool pool) {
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
    record NodeAffinity(List<NodeSelectorTerm> terms, String source) implements NodeConstraint {
        @Override
        public boolean admits(StateNode host, boolean asItStands) {
            return NodeSelectorTerm.anyMatches(terms, host.name(), host.labels());
        }

        @Override
        public void narrow(OfferingIndex index, BitSet offers) {
            offers.and(index.selecting(Map.of(), terms));
        }

        /** Tells of the term that gets furthest. */
        @Override
        public String miss(OfferingIndex index, BitSet offers) {
            String nearest = "its %s matches no new node".formatted(source);
            int furthest = -1;
            for (NodeSelectorTerm term : terms) {
                BitSet left = (BitSet) offers.clone();
                for (int passed = 0; passed < term.requirements().size(); passed++) {
                    Requirement requirement = term.requirements().get(passed);
                    if (!left.intersects(index.meeting(requirement))) {
                        if (passed > furthest) nearest = miss(requirement, index, left);
                        furthest = Math.max(furthest, passed);
                        break;
                    }
                    left.and(index.meeting(requirement));
                }
                if (furthest < 0 && !term.nameRequirements().isEmpty()) {
                    nearest = "its %s needs %s, which no new node meets"
                            .formatted(source, term.nameRequirements().get(0));
                }
            }
            return nearest;
        }

        private String miss(Requirement requirement, OfferingIndex index, BitSet offers) {
            if (requirement.key().equals(Keys.HOSTNAME)) {
                return "its %s needs %s, which no new node meets".formatted(source, requirement);
            }
            List<String> values = index.column(requirement.key()).entrySet().stream()
                    .filter(value -> !value.getKey().equals(OfferingIndex.ABSENT)
                            && value.getValue().intersects(offers))
                    .map(Map.Entry::getKey)
                    .toList();
            return "its %s needs %s; pool %s %s"
                    .formatted(
                            source,
                            requirement,
                            index.pool.name(),
                            values.isEmpty() ? "has no such label" : "offers " + TextFormat.some(values));
        }
    }

    /** Keeps a pod off new nodes on which a DaemonSet's anti-affinity would be broken by it. */
    record DaemonSetAntiAffinity(PodSchedulingSpec daemon, String name) implements NodeConstraint {
        @Override
        public boolean admits(StateNode host, boolean asItStands) {
            return true;
        }

        @Override
        public void narrow(OfferingIndex index, BitSet offers) {
            offers.andNot(index.running(daemon::equals));
        }

        @Override
        public String miss(OfferingIndex index, BitSet offers) {
            return "the anti-affinity of DaemonSet %s keeps it off the nodes of pool %s"
                    .formatted(name, index.pool.name());
        }
    }
}
