package sh.tenon.core.disruption;

import java.util.List;
import sh.tenon.core.scheduling.PlannedNode;

/** Nodes to remove and the nodes to buy first, or why there is no such plan. */
sealed interface Proposal {
    record Viable(List<Candidate> sources, List<PlannedNode> replacements) implements Proposal {
        double hourlyCost() {
            return Planner.cost(replacements);
        }
    }

    record TooDear() implements Proposal {}

    record Impossible(String reason) implements Proposal {}
}
