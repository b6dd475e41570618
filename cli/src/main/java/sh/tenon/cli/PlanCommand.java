package sh.tenon.cli;

import java.nio.file.Path;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.launch.Provisioning;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.infra.manifest.Manifests;

@Command(
        name = "plan",
        description = "Show what would be launched for some workloads, and what it would cost.",
        footer = {
            "",
            "Changes nothing. Pods that can get no node are part of the result, and do not fail it.",
            "",
            "Examples:",
            "  tenon plan -f pools.yaml -f workloads/",
            "  helm template shop ./chart | tenon plan -f pools.yaml -f - -o html > plan.html"
        })
final class PlanCommand extends Subcommand {
    @Mixin
    final FileOption files = new FileOption();

    @Option(
            names = "--catalog",
            paramLabel = "FILE",
            description = "Instance types and prices. Default: those of us-east-1, bundled.")
    @Nullable
    Path catalogFile;

    @Mixin
    final Output output = Output.table("html");

    @Override
    public Integer call() {
        ProposalView view = offline();
        if (output.json()) terminal().json(view.json());
        else if (output.is("html")) terminal().out().print(view.html());
        else view.print(terminal());
        return DONE;
    }

    private ProposalView offline() {
        Manifests manifests = files.read(terminal());
        Catalog catalog = catalogFile == null ? CatalogFile.bundled() : CatalogFile.read(catalogFile);
        if (manifests.definitions().pools().isEmpty())
            terminal().warn("the files hold no NodePool of Tenon's, so no node can be launched; add one with -f");
        for (String name : OfflineCluster.missingClasses(manifests.definitions())) {
            terminal().warn("planning as if the EC2NodeClass " + name + " were al2023@latest with default settings");
        }
        return new ProposalView(
                solve(OfflineCluster.holding(manifests, catalog, Instant.now())), catalog.spotModelled());
    }

    private Proposal solve(Snapshot snapshot) {
        return Proposal.solve(Provisioning.problem(snapshot), terminal()::warn);
    }
}
