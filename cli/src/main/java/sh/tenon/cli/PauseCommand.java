package sh.tenon.cli;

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
            switchboard.awaitEarlierPass();
            if (output.json()) terminal().json(Overview.of(target.standing()));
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
