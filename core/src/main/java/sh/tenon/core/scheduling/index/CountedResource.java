package sh.tenon.core.scheduling.index;

import java.util.List;
import sh.tenon.core.catalog.NodeType;
import sh.tenon.core.cluster.PodSchedulingSpec;
import sh.tenon.core.cluster.Storage;
import sh.tenon.core.device.DeviceCounts;
import sh.tenon.core.scheduling.model.StateNode;

/**
 * Something that pods use up on a node, and that the packer therefore adds up. Most are entries of a pod's {@code requests},
 * such as {@code cpu}. Others are derived, as EBS attachment slots are from a pod's volume claims. A new derived one is an
 * implementation that is added to {@link #DERIVED}.
 */
public interface CountedResource {
    List<CountedResource> DERIVED = List.of(new EbsVolumes());

    String name();

    /** Whether such a pod may use any. */
    boolean usedBy(PodSchedulingSpec pod);

    long request(PodSchedulingSpec pod, Storage storage);

    /** What a new node of the type has in all. */
    long capacity(NodeType type);

    /** What a new node of the type has for pods. */
    long allocatable(NodeType type);

    /** What a node that exists has for pods. */
    long allocatable(StateNode host);

    static CountedResource named(String name) {
        for (CountedResource derived : DERIVED) {
            if (derived.name().equals(name)) return derived;
        }
        return new Requested(name);
    }

    /** An entry of {@code requests}. */
    record Requested(String name) implements CountedResource {
        @Override
        public boolean usedBy(PodSchedulingSpec pod) {
            return pod.requests().amounts().containsKey(name);
        }

        @Override
        public long request(PodSchedulingSpec pod, Storage storage) {
            return Math.max(0, pod.requests().get(name));
        }

        @Override
        public long capacity(NodeType type) {
            return (DeviceCounts.isDevice(name) ? type.allocatable() : type.capacity()).get(name);
        }

        @Override
        public long allocatable(NodeType type) {
            return type.allocatable().get(name);
        }

        @Override
        public long allocatable(StateNode host) {
            return host.allocatable().get(name);
        }
    }

    /** EBS attachment slots. */
    record EbsVolumes() implements CountedResource {
        @Override
        public String name() {
            return "EBS volumes";
        }

        @Override
        public boolean usedBy(PodSchedulingSpec pod) {
            return !pod.volumeClaims().isEmpty();
        }

        @Override
        public long request(PodSchedulingSpec pod, Storage storage) {
            return PodEquivalenceGroup.volumes(pod, storage, Storage.EBS_DRIVER).size();
        }

        @Override
        public long capacity(NodeType type) {
            return type.volumeLimit();
        }

        @Override
        public long allocatable(NodeType type) {
            return type.volumeLimit();
        }

        /** No limit here: a node that exists has one for each CSI driver, which {@link ExistingNode} checks volume by volume. */
        @Override
        public long allocatable(StateNode host) {
            return Long.MAX_VALUE;
        }
    }
}
