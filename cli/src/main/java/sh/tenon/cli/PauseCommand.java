package sh.tenon.cli;

import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import sh.tenon.core.explain.Overview;
import sh.tenon.infra.connect.Switchboard;
import sh.tenon.infra.connect.Target;

@Command(
        name = "pause",
        description = "Stop launching, moving and replacing nodes.",
        footer = {
            "",
            "Interruptions and drains under way are still handled, and their pods get no new node.",
            "",
            "Example:",
            "  tenon pause --cluster prod"
        })
final class PauseCommand extends Subcommand {
    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final Output output = Output.text();

    @Override
    public Integer call() {
        try (Target target = options.open()) {
            target.registration();
            var switchboard = new Switchboard(target);
            switchboard.set("pause", "Paused", controls -> controls.withPaused(true));
            // A pass that began earlier has not seen it. Once that has ended, the pause holds.
            Overview overview = switchboard.betweenPasses(Duration.ofSeconds(10), () -> Overview.of(target.standing()));
            if (output.json()) terminal().json(overview);
            else
                terminal()
                        .out()
                        .printf(
                                "Cluster %s is paused: pending pods get no node until `tenon resume`.%n",
                                target.name());
        }
        return DONE;
    }
}
