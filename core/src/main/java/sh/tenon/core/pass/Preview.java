package sh.tenon.core.pass;

import java.time.Instant;
import sh.tenon.core.port.Cloud;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.PortFailure;
import sh.tenon.core.port.Store;

/** Looks at a cluster as a pass would, without the lease and without changing anything. */
public final class Preview {
    private Preview() {}

    public static Snapshot of(Connection connection, Instant now) {
        var state = new State(
                connection.store().items().stream().map(Store.Stored::item).toList());
        Cloud.ControlPlane controlPlane = connection
                .cloud()
                .controlPlane()
                .orElseThrow(() -> new PortFailure(
                        PortFailure.Kind.REFUSED,
                        "EKS has no cluster named " + connection.registration().cluster()));
        return new Snapshot(
                now, connection.registration(), Observation.read(connection, controlPlane, state, false), state);
    }
}
