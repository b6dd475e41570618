package sh.tenon.ops.connect;

import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.dsl.base.CustomResourceDefinitionContext;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.Keys;
import sh.tenon.core.TextFormat;
import sh.tenon.core.fleet.Instance;
import sh.tenon.core.pass.StateChange;
import sh.tenon.core.pass.StoredState;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.port.Store;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.core.state.StoredItem;
import sh.tenon.core.state.cost.CostMeter;
import sh.tenon.infra.Batches;
import sh.tenon.infra.ec2.Purge;
import tools.jackson.databind.node.ObjectNode;

/** Takes a cluster off its stack. The audit trail and the totals of cost stay. Each step can be run again. */
public final class Disconnector {
    /** After the deadline, for instances to be terminated and confirmed. */
    private static final Duration LAST_STEPS = Duration.ofMinutes(10);

    private static final Duration LEASE_TERM = Duration.ofMinutes(5);
    private static final int NAMES_SHOWN = 5;

    private final ClusterSession session;
    private final Consumer<String> progress;
    private final ClusterSettingsEditor settingsEditor;
    private final Purge purge;

    public Disconnector(ClusterSession session, Consumer<String> progress) {
        this.session = session;
        this.progress = progress;
        settingsEditor = new ClusterSettingsEditor(session);
        purge = new Purge(session.aws(), session.stack().name(), session.name());
    }

    /** Declines, changing nothing, while nodes remain. */
    public void disconnect() {
        session.findRegistration();
        boolean exists = session.clusterId().isPresent();
        requireNoNodes();
        if (exists) requireProfilesUnused();
        // No pass may launch a node, or make an instance profile again, between the last look and the registration's
        // end.
        settingsEditor.betweenPasses(LEASE_TERM, () -> {
            requireNoNodes();
            settingsEditor.set(
                    "disconnect",
                    "Disconnecting from stack " + session.stack().name(),
                    settings -> settings.withDrainBy(session.clock().instant()));
            if (exists) WebhookConfiguration.remove(session.kubernetes());
            session.secrets().revoke(session.name());
            remove(purge.list(null));
            var clusterStack = new ClusterStack(session, progress);
            if (clusterStack.find().isPresent()) clusterStack.delete();
            if (exists) uninstall();
            if (session.findRegistration().isPresent()) {
                throw new OperationRefusedException(
                        "cluster %s was registered by a stack other than %s. Tenon launches nothing more; delete that stack and run this again"
                                .formatted(session.name(), clusterStack.name()));
            }
            session.store()
                    .archive(session.state().all(CostMeter.class).stream()
                            .map(CostMeter::hour)
                            .toList());
            return forget(item -> true);
        });
    }

    /** Has every node drained and terminated by the deadline, whatever budgets say by then, and waits for that. */
    public void drain(Duration deadline) {
        ClusterRegistration registration = session.registration();
        if (session.clusterId().isEmpty()) throw clusterGone();
        StoredState state = session.state();
        Optional<NodeClaim> unserved = state.all(NodeClaim.class).stream()
                .filter(claim -> !state.settings().serves(registration.mode(), claim.pool()))
                .findFirst();
        if (unserved.isPresent()) {
            throw new OperationRefusedException(
                    "Tenon only observes pool %s, and so would not drain its nodes; run `tenon resume --active` first"
                            .formatted(unserved.get().pool()));
        }
        Instant by = session.clock().instant().plus(deadline);
        settingsEditor.set(
                "disconnect",
                "Draining every node by " + by.truncatedTo(ChronoUnit.SECONDS),
                settings -> settings.withDrainBy(by));
        var shown = new AtomicReference<>("");
        boolean empty = Poller.until(deadline.plus(LAST_STEPS), () -> {
            List<String> left = remaining(session.clusterId().orElseThrow(this::clusterGone));
            String line =
                    left.isEmpty() ? "No nodes are left" : TextFormat.count(left.size(), "node") + " left" + holdUp();
            if (!line.equals(shown.getAndSet(line))) progress.accept(line);
            return left.isEmpty();
        });
        if (!empty)
            throw new OperationRefusedException(
                    "nodes remain well after the deadline; see `tenon claims` and `tenon doctor`. The drain goes on, and `tenon resume` ends it");
    }

    /** What a cluster of this name that no longer exists has left behind. Nothing of a living cluster's is among it. */
    public Purge.Leftovers leftovers() {
        session.findRegistration();
        return purge.list(session.clusterId().orElse(null));
    }

    /**
     * Removes exactly these, and the claims of clusters that have gone.
     *
     * @return whether a cluster of this name exists now
     */
    public boolean purge(Purge.Leftovers confirmed) {
        Optional<String> live = session.clusterId();
        return settingsEditor.betweenPasses(LEASE_TERM, () -> {
            if (!confirmed.instanceIds().isEmpty()) {
                // Before the act, so that no termination goes unrecorded.
                settingsEditor
                        .writer(List.of())
                        .commit(new StateChange()
                                .audit(settingsEditor
                                        .record(
                                                List.of(),
                                                "purge",
                                                "Terminating %s of a deleted cluster"
                                                        .formatted(TextFormat.count(
                                                                confirmed
                                                                        .instanceIds()
                                                                        .size(),
                                                                "instance")))
                                        .instances(List.copyOf(confirmed.instanceIds()))));
            }
            remove(confirmed);
            forget(item -> item instanceof NodeClaim claim && !live.equals(Optional.of(claim.clusterId())));
            return live.isPresent();
        });
    }

    private void remove(Purge.Leftovers leftovers) {
        if (leftovers.isEmpty()) return;
        progress.accept("Removing " + describe(leftovers));
        List<String> failures = purge.remove(leftovers);
        if (!failures.isEmpty())
            throw new OperationRefusedException(
                    "not everything could be removed; run this again. " + String.join("; ", failures));
    }

    public static String describe(Purge.Leftovers leftovers) {
        return "%s, %s and %s"
                .formatted(
                        TextFormat.count(leftovers.instanceIds().size(), "instance"),
                        TextFormat.count(leftovers.launchTemplateIds().size(), "launch template"),
                        TextFormat.count(leftovers.instanceProfiles().size(), "instance profile"));
    }

    private void requireNoNodes() {
        Optional<String> live = session.clusterId();
        if (!purge.list(live.orElse(null)).instanceIds().isEmpty()) {
            throw live.isEmpty()
                    ? clusterGone()
                    : new OperationRefusedException(
                            "instances of an earlier cluster named %s remain; remove them with `tenon disconnect %1$s --purge`"
                                    .formatted(session.name()));
        }
        List<String> left = live.map(this::remaining).orElse(List.of());
        if (left.isEmpty()) return;
        throw new OperationRefusedException(
                "cluster %s still has %s of Tenon's (%s%s), which nothing would drain or terminate. Empty it with --drain, or hand its pools back with `tenon adopt POOL --undo`"
                        .formatted(
                                session.name(),
                                TextFormat.count(left.size(), "node"),
                                left.stream().limit(NAMES_SHOWN).collect(Collectors.joining(", ")),
                                left.size() > NAMES_SHOWN ? ", ..." : ""));
    }

    /** A node that Tenon launched and then handed to Karpenter still gets its credentials from Tenon's instance profile. */
    private void requireProfilesUnused() {
        Collection<String> profiles = purge.list(null).instanceProfiles();
        List<String> users = session.instances(Map.of()).stream()
                .filter(instance -> instance.iamInstanceProfile() != null
                        && profiles.stream()
                                .anyMatch(name ->
                                        instance.iamInstanceProfile().arn().endsWith("/" + name)))
                .map(instance -> instance.instanceId())
                .toList();
        if (!users.isEmpty())
            throw new OperationRefusedException(
                    "these instances still use an instance profile of Tenon's, and would lose their credentials; replace them first: "
                            + String.join(", ", users));
    }

    /** Claims, and instances that have none, by name. */
    private List<String> remaining(String clusterId) {
        List<NodeClaim> claims = session.state().all(NodeClaim.class).stream()
                .filter(claim -> claim.clusterId().equals(clusterId))
                .toList();
        Set<String> claimed = claims.stream().map(NodeClaim::instanceId).collect(Collectors.toSet());
        Stream<String> unclaimed = session.cloud().instances().stream()
                .filter(instance ->
                        instance.tag(Keys.CLUSTER_ID_TAG).equals(clusterId) && !claimed.contains(instance.id()))
                .filter(instance -> instance.state() != Instance.Lifecycle.TERMINATED
                        && instance.state() != Instance.Lifecycle.SHUTTING_DOWN)
                .map(Instance::id);
        return Stream.concat(claims.stream().map(NodeClaim::hostName), unclaimed)
                .sorted()
                .toList();
    }

    private String holdUp() {
        return session.state().all(NodeClaim.class).stream()
                .filter(claim -> claim.problem() != null)
                .map(claim -> "; " + claim.hostName() + ": " + claim.problem())
                .findFirst()
                .orElse("");
    }

    private void uninstall() {
        session.removeNodeClaimObjects(pool -> true);
        progress.accept("Removing RBAC");
        Stream.concat(Rbac.objects().stream(), Rbac.forSurge().stream()).forEach(session.kubernetes()::delete);
        for (ObjectNode crd : InstalledObjects.crds()) {
            Optional<CustomResourceDefinition> own =
                    InstalledObjects.findCrd(session.kubernetes(), crd).filter(InstalledObjects::isOwn);
            if (own.isEmpty()) continue;
            if (session.kubernetes()
                    .list(CustomResourceDefinitionContext.fromCrd(own.get()), Map.of())
                    .isEmpty()) session.kubernetes().delete(crd);
            else
                progress.accept("Keeping CRD %s: deleting it would delete your objects of that kind"
                        .formatted(InstalledObjects.name(crd)));
        }
    }

    private int forget(Predicate<StoredItem> which) {
        List<Store.Write> deletions = session.store().items().stream()
                .filter(stored -> which.test(stored.item()))
                .map(stored -> new Store.Write(stored.item().key(), null, stored.version()))
                .toList();
        for (List<Store.Write> batch : Batches.of(deletions, Store.MAX_COMMIT_SIZE)) {
            if (session.store().commit(batch, List.of(), null) != Store.Result.COMMITTED)
                throw new OperationRefusedException("stored state changed meanwhile; run this again");
        }
        return deletions.size();
    }

    private OperationRefusedException clusterGone() {
        return new OperationRefusedException(
                "EKS has no cluster named %s any more, so its nodes cannot be drained; terminate them with `tenon disconnect %1$s --purge`"
                        .formatted(session.name()));
    }
}
