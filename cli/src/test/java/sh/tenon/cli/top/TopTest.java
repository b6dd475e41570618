package sh.tenon.cli.top;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.InputStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import sh.tenon.cli.output.Terminal;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.catalog.CapacityType;
import sh.tenon.core.cluster.Node;
import sh.tenon.core.explain.Cause;
import sh.tenon.core.explain.ControllerHealth;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.SnapshotLoader;
import sh.tenon.core.resource.Resources;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.lab.sim.Simulation;
import sh.tenon.lab.sim.engine.Defaults;
import sh.tenon.lab.sim.kubernetes.Workload;

class TopTest {
    private final Simulation simulation = new Simulation(3, Defaults.catalog());

    TopTest() {
        simulation.kube().apply(Defaults.nodeClass("default"));
        simulation.kube().apply(Defaults.pool("default", CapacityType.SPOT));
        simulation.kube().apply(Workload.deployment("web", 3, 1500, 1024));
    }

    private TopView view(Node... foreign) {
        Snapshot snapshot = SnapshotLoader.of(simulation.connection(), simulation.now());
        return TopView.of(
                new ControllerHealth(snapshot.registration(), snapshot.state(), simulation.now()),
                Stream.concat(snapshot.cluster().nodes().values().stream(), Stream.of(foreign))
                        .toList(),
                snapshot.cluster().pods(),
                Defaults::catalog);
    }

    private static List<String> frame(TopView view, int width, int height, int offset, boolean colour) {
        var nowhere = new PrintWriter(Writer.nullWriter());
        var terminal = new Terminal(InputStream.nullInputStream(), nowhere, nowhere, Map.of(), colour);
        var layout = new TopLayout(view, width, height);
        return layout.frame(Math.min(offset, layout.lastOffset()), NodeOrder.NAME, "").stream()
                .map(line -> line.on(terminal))
                .toList();
    }

    private static TopView crowded(String text) {
        Instant now = Simulation.START;
        var fill = new TopView.Fill(1, 2);
        return new TopView(
                text,
                now,
                IntStream.range(0, 300)
                        .mapToObj(n -> new TopView.Row(
                                "ip-10-0-1-%03d.eu-west-1.compute.internal".formatted(n),
                                text,
                                text,
                                text,
                                text,
                                "ready",
                                9,
                                fill,
                                fill,
                                0.1,
                                null,
                                now))
                        .toList(),
                Collections.nCopies(40, new TopView.Pending(text, 2, now, text)),
                Collections.nCopies(40, new TopView.Disruption("drifted", "draining", List.of(text), now, text)),
                List.of(new Cause("alarm", text, "")));
    }

    @Test
    void followsNodesFromTheirLaunchToTheirEnd() {
        simulation.runUntil(
                "a launch",
                Duration.ofMinutes(1),
                () -> !simulation.ec2().running().isEmpty());
        simulation.run(Duration.ofSeconds(2));
        assertThat(view().nodes()).isNotEmpty().allMatch(node -> node.state().equals("launched") && node.pods() == 0);
        assertThat(view().pending())
                .extracting(TopView.Pending::workload, TopView.Pending::pods, TopView.Pending::reason)
                .containsExactly(tuple("default/web", 3, "a node is on its way"));

        simulation.run(Duration.ofMinutes(5));
        assertThat(view().pending()).isEmpty();
        assertThat(view().nodes())
                .hasSameSizeAs(simulation.kube().nodes())
                .allMatch(node -> node.state().equals("ready"));
        assertThat(view().nodes().stream()
                        .mapToLong(node -> node.millicores().requested())
                        .sum())
                .isEqualTo(4500);
        assertThat(frame(view(), 100, 24, 0, false).get(0))
                .contains(TextFormat.hourly(simulation.claims().stream()
                        .mapToDouble(NodeClaim::hourlyCost)
                        .sum()));

        simulation.kube().apply(Workload.deployment("web", 0, 1500, 1024));
        simulation.runUntil(
                "a termination",
                Duration.ofMinutes(20),
                () -> simulation.claims().stream().anyMatch(NodeClaim::terminating));
        assertThat(view().disruptions()).extracting(TopView.Disruption::cause).containsOnly("empty");
        assertThat(view().sorted(NodeOrder.STATE).nodes().get(0).state()).isEqualTo("terminating");
        assertThat(view().ofPool("other").disruptions()).isEmpty();
    }

    @Test
    void givesTheListPriceOfANodeThatIsNotTenons() {
        Node foreign = Node.builder("other", Resources.of(2000, Resources.GIB, 10))
                .labels(Map.of(Keys.INSTANCE_TYPE, "m5.large", "eks.amazonaws.com/capacityType", "ON_DEMAND"))
                .build();

        assertThat(String.join("\n", frame(view(foreign), 120, 24, 0, false)))
                .contains("$0.0000/h ($0 a month) + ~$0.0960/h not Tenon's", "on-demand", "~0.0960", "not-ready");
    }

    @Test
    void fillsAWindowOfAnySizeExactlyAndReachesTheLastNode() {
        TopView view = crowded("a-rather-long-name");
        for (int width : List.of(1, 20, 40, 80, 250)) {
            for (int height : List.of(1, 3, 5, 10, 24, 400)) {
                List<String> frame = frame(view, width, height, 1000, false);

                assertThat(frame).hasSize(height).allMatch(line -> line.length() <= width);
                if (width >= 40 && height >= 5)
                    assertThat(frame).anyMatch(line -> line.matches("ip-10-0-1-299.* 50%.* 50%.*"));
            }
        }
    }

    @Test
    void letsNoControlCharacterThrough() {
        TopView view = crowded("a\u001b]0;title\u0007\r\n\u009b2J\u202e\u2028\tz");

        assertThat(frame(view, 250, 40, 0, true))
                .map(line -> line.replaceAll("\u001b\\[\\d+m", ""))
                .anyMatch(line -> line.contains("a ]0;title"))
                .allMatch(line -> line.matches("[ -~█░↑↓…]*"));
    }
}
