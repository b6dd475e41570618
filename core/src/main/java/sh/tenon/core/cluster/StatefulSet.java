package sh.tenon.core.cluster;

import java.util.List;

/**
 * A StatefulSet. The template leaves out its volume claim templates, since each pod keeps its own claims.
 *
 * @param revision the {@code controller-revision-hash} of pods made from this template; empty if it is not known
 * @param claimTemplates their names. Pod {@code db-0} has the claim {@code data-db-0} of the template {@code data}
 */
public record StatefulSet(
        String name,
        PodSchedulingSpec template,
        int replicas,
        String revision,
        int firstOrdinal,
        List<String> claimTemplates) {
    public StatefulSet(String name, PodSchedulingSpec template, int replicas) {
        this(name, template, replicas, "", 0, List.of());
    }
}
