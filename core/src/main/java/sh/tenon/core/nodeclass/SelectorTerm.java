package sh.tenon.core.nodeclass;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;

/**
 * One term of a subnet, security group, AMI, reservation or placement group selector. All that is set must match.
 *
 * @param owner an AMI's {@code owner} or a reservation's {@code ownerID}
 * @param alias {@code family@version}
 */
@Buildable
public record SelectorTerm(
        @Nullable String id,
        @Nullable String name,
        Map<String, String> tags,
        @Nullable String owner,
        @Nullable String alias,
        @Nullable String ssmParameter,
        @Nullable String instanceMatchCriteria) {}
