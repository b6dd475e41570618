package sh.tenon.core.port;

import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.state.Controls;

/**
 * A cluster's entry in a stack, made by its per-cluster template.
 *
 * @param mode the one it starts in
 * @param steering whether planned pods are nominated to their nodes
 * @param maxHourlyCost USD for all of Tenon's nodes in the cluster; null for no cap
 */
@Buildable
public record Registration(
        String stack,
        String cluster,
        Controls.Mode mode,
        boolean steering,
        @Nullable Double maxHourlyCost) implements RegistrationBuilder.With {
    public static Registration of(String stack, String cluster) {
        return new Registration(stack, cluster, Controls.Mode.ACTIVE, true, null);
    }
}
