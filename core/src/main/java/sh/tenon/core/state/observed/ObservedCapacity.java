package sh.tenon.core.state.observed;

import java.time.Instant;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.StoredItem;

/**
 * The least that a real node of this type has reported under this class. It replaces the estimate.
 *
 * @param specDigest a digest of the image and the class's settings; when either changes the observation no longer applies
 */
public record ObservedCapacity(
        String nodeClass,
        String instanceType,
        String specDigest,
        Resources capacity,
        Resources allocatable,
        Instant observedAt)
        implements StoredItem {
    @Override
    public String key() {
        return "capacity#" + nodeClass + "#" + instanceType;
    }
}
