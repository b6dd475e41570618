package sh.tenon.cli.command;

import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import sh.tenon.cli.option.CatalogOption;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.FileOption;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.plan.OfflineCluster;
import sh.tenon.cli.plan.PlanResult;
import sh.tenon.cli.plan.PlanResultView;
import sh.tenon.cli.plan.WhatIfCluster;
import sh.tenon.core.catalog.Catalog;
import sh.tenon.core.pass.Snapshot;
import sh.tenon.core.pass.SnapshotLoader;
import sh.tenon.core.port.Connection;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.state.SleepState;
import sh.tenon.infra.catalog.StoredCatalog;
import sh.tenon.infra.dynamo.DynamoCatalogStorage;
import sh.tenon.infra.manifest.files.Manifests;
import sh.tenon.ops.connect.ClusterSession;

/**
 * {@code tenon plan}: shows the nodes that Tenon would launch for some manifests, and their cost. It changes nothing.
 */
@Command(
        name = "plan",
        description = "Show what would be launched for some workloads, and what it would cost.",
        footer = {
            "",
            "Works offline, unless --cluster is given: the files are then laid over that cluster as it is now.",
            "Changes nothing. Pods that can get no node are part of the result, and do not fail it.",
            "",
            "Examples:",
            "  tenon plan -f pools.yaml -f workloads/",
            "  helm template shop ./chart | tenon plan -f pools.yaml -f - -o html > plan.html",
            "  tenon plan --cluster prod -f bigger-web.yaml"
        })
public final class PlanCommand extends Subcommand {
    @Mixin
    final FileOption files = new FileOption();

    @Mixin
    final CatalogOption catalogFile = new CatalogOption();

    @Mixin
    final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.table("html");

    @Override
    public Integer call() {
        PlanResultView view = cluster.clusterGiven() ? live() : offline();
        if (output.json()) terminal().json(view.json());
        else if (output.is("html")) terminal().out().print(view.html());
        else view.print(terminal());
        return DONE;
    }

    private PlanResultView live() {
        if (catalogFile.given())
            throw wrongUsage("--catalog is for offline plans; with --cluster the stack's own catalog is used");
        try (ClusterSession session = cluster.openNamedOrUsual()) {
            Connection connection = session.connection();
            Manifests manifests = files.given() ? files.read(terminal(), session.admission()) : null;
            Snapshot read = SnapshotLoader.of(connection, session.clock().instant());
            read.state()
                    .sleep()
                    .describe()
                    .forEach(clause -> terminal().warn(clause + "; this is the plan for when it is awake"));
            Snapshot now = read.with(SleepState.AWAKE);
            if (!now.running())
                terminal().warn("Tenon is paused or being disconnected here, and will launch none of this");
            else if (now.observing())
                terminal().warn("Tenon only observes this cluster, and launches only for pools that it has adopted");
            var storage = new DynamoCatalogStorage(
                    session.aws(), session.stack().resources().table());
            WhatIfCluster merged = manifests == null
                    ? new WhatIfCluster(now, List.of())
                    : WhatIfCluster.of(now, manifests, connection);
            return new PlanResultView(
                    solve(merged.snapshot()),
                    merged.leftOut(),
                    new StoredCatalog(session.aws(), storage, session.clock())
                            .get()
                            .spotModelled());
        }
    }

    private PlanResultView offline() {
        if (Stream.of(cluster.stack, cluster.context, cluster.profile, cluster.region)
                .anyMatch(Objects::nonNull)) {
            throw wrongUsage(
                    "--stack, --context, --profile and --region need --cluster; offline, the region is the catalog's");
        }
        Manifests manifests = files.read(terminal()).withinQuotas();
        Catalog catalog = catalogFile.read();
        if (manifests.definitions().pools().isEmpty())
            terminal().warn("the files hold no NodePool of Tenon's, so no node can be launched; add one with -f");
        for (String name : OfflineCluster.missingClasses(manifests.definitions())) {
            terminal().warn("planning as if the EC2NodeClass " + name + " were al2023@latest with default settings");
        }
        return new PlanResultView(
                solve(OfflineCluster.holding(manifests, catalog, Instant.now())),
                manifests.leftOut(),
                catalog.spotModelled());
    }

    private PlanResult solve(Snapshot snapshot) {
        return PlanResult.solve(ProvisioningPlanner.problem(snapshot), terminal()::warn);
    }
}
