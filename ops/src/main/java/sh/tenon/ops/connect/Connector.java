package sh.tenon.ops.connect;

import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.core.state.NodeClaim;
import sh.tenon.infra.aws.EksIamLookups;
import software.amazon.awssdk.services.eks.model.AuthenticationMode;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Connects a cluster to a stack. Every step states what should be, so running it again repairs and upgrades. */
public final class Connector {
    public static final String MODE = "Mode";

    private static final String ALARM_TOPIC = "AlarmTopicArn";
    private static final Duration CRD_WAIT = Duration.ofSeconds(30);

    /**
     * What to set up.
     *
     * @param parameters of the per-cluster template; those left out keep their values
     * @param surge whether the reconciler may restart single-replica Deployments; null leaves that as it is
     */
    public record Request(
            Map<String, String> parameters,
            boolean webhook,
            boolean rotateSecret,
            @Nullable Boolean surge) {
        public static Request of(Map<String, String> parameters) {
            return new Request(parameters, true, false, null);
        }
    }

    /**
     * What is now in place.
     *
     * @param nodeRole empty if the per-cluster template was deployed by other means
     */
    public record Connected(String stack, String cluster, String mode, String nodeRole, boolean webhook) {}

    private final ClusterSession session;
    private final Consumer<String> progress;

    public Connector(ClusterSession session, Consumer<String> progress) {
        this.session = session;
        this.progress = progress;
    }

    public Connected connect(Request request) {
        Optional<ClusterRegistration> registered = session.findRegistration();
        requireAccessEntries();
        var clusterStack = new ClusterStack(session, progress);
        boolean deployedElsewhere =
                registered.isPresent() && clusterStack.find().isEmpty();
        if (deployedElsewhere && !request.parameters().isEmpty()) {
            throw new OperationRefusedException("cluster %s was registered by a stack other than %s; set %s there%s"
                    .formatted(
                            session.name(),
                            clusterStack.name(),
                            String.join(", ", new TreeSet<>(request.parameters().keySet())),
                            "active".equals(request.parameters().get(MODE))
                                    ? ", or leave observe mode with `tenon resume --active`"
                                    : ""));
        }
        clusterStack
                .find()
                .ifPresent(held -> new NodeRoles(session).requireNoneInUseReplaced(held, request.parameters()));
        boolean successor = registered.isPresent() && isSuccessor();
        Map<String, String> parameters = parameters(request, registered.isPresent(), successor);
        String mode = parameters.get(MODE);
        var settingsEditor = new ClusterSettingsEditor(session);
        if ("observe".equals(mode)) onlyObserve(settingsEditor);

        // The registration sets passes going, so what they need comes before it.
        // A pass tells pools that were lost with their CRD by reading the new one, so that right comes before the CRD.
        grantAccess(request.surge());
        installCrds();
        Map<String, String> outputs = deployedElsewhere ? Map.of() : clusterStack.deploy(parameters, defaults());
        new AccessEntries(session).restore(outputs, progress);
        if (request.webhook()) {
            progress.accept("Applying the webhook");
            session.kubernetes().apply(WebhookConfiguration.of(session, request.rotateSecret()));
        } else {
            WebhookConfiguration.remove(session.kubernetes());
            session.secrets().revoke(session.name());
        }

        boolean woken = settingsEditor.grant(
                "connect",
                "Connected to stack " + session.stack().name(),
                held -> ("active".equals(mode) ? held.withMode(null).withAdoptedPools(List.of()) : held)
                        .withDrainBy(null));
        if (!woken) session.wake();
        ClusterSettings settings = session.state().settings();
        if (settings.paused()) progress.accept("The cluster is paused: pending pods get no node until `tenon resume`");
        session.missingPools().forEach(sentence -> progress.accept("The " + sentence));
        boolean observing = settings.observing(session.registration().mode());
        return new Connected(
                session.stack().name(),
                session.name(),
                observing ? "observe" : "active",
                outputs.getOrDefault("NodeRoleName", ""),
                request.webhook());
    }

    /** Whether this is a new cluster under a registered name: it has no access entry, and no node of Tenon's. */
    private boolean isSuccessor() {
        String id = session.clusterId().orElse("");
        return !new AccessEntries(session).anyOfFunctions()
                && session.state().all(NodeClaim.class).stream()
                        .noneMatch(claim -> claim.clusterId().equals(id));
    }

    /** An execution environment that cannot reach SSM goes by an old registration, so the table says it too. */
    private void onlyObserve(ClusterSettingsEditor settingsEditor) {
        settingsEditor.set("connect", "Set to observe", settings -> settings.withMode(ClusterSettings.Mode.OBSERVE));
        settingsEditor.awaitEarlierPass();
    }

    private void requireAccessEntries() {
        var cluster = EksIamLookups.cluster(session.aws(), session.name())
                .orElseThrow(() -> new OperationRefusedException("EKS has no cluster named %s in %s"
                        .formatted(session.name(), session.aws().region())));
        if (cluster.accessConfig() != null
                && cluster.accessConfig().authenticationMode() == AuthenticationMode.CONFIG_MAP) {
            throw new OperationRefusedException(
                    "cluster %s takes no access entries. Allow them, which cannot be undone, with `aws eks update-cluster-config --name %1$s --access-config authenticationMode=API_AND_CONFIG_MAP`"
                            .formatted(session.name()));
        }
    }

    private Map<String, String> parameters(Request request, boolean registered, boolean successor) {
        var parameters = new TreeMap<>(request.parameters());
        parameters.put("ClusterName", session.name());
        parameters.put("TenonStack", session.stack().name());
        if ("active".equals(parameters.get(MODE))) {
            KarpenterDetector.requireStopped(session, "and both would buy nodes for the same pods");
        } else if ((successor || !registered) && !parameters.containsKey(MODE)) {
            Optional<String> karpenter = KarpenterDetector.running(
                    session.kubernetes(), session.clock().instant());
            karpenter.ifPresent(evidence ->
                    progress.accept("Karpenter is running (%s), so Tenon starts in observe mode".formatted(evidence)));
            if (karpenter.isPresent()) parameters.put(MODE, "observe");
            else if (!registered) parameters.put(MODE, "active");
        }
        return parameters;
    }

    private Map<String, String> defaults() {
        String topic = session.stack().outputs().get(ALARM_TOPIC);
        return topic == null ? Map.of() : Map.of(ALARM_TOPIC, topic);
    }

    private void installCrds() {
        for (ObjectNode crd : InstalledObjects.crds()) {
            Optional<CustomResourceDefinition> held = InstalledObjects.findCrd(session.kubernetes(), crd);
            held.flatMap(InstalledObjects::whileTerminating)
                    .ifPresent(advice -> progress.accept(
                            "CRD %s is being deleted. %s".formatted(InstalledObjects.name(crd), advice)));
            if (held.isPresent() && !InstalledObjects.isOwn(held.get())) {
                if (InstalledObjects.isEssential(crd)
                        && !InstalledObjects.serves(held.get(), InstalledObjects.version(crd)))
                    throw new OperationRefusedException(
                            "CRD %s does not serve v1; upgrade Karpenter to 1.0 or later first"
                                    .formatted(InstalledObjects.name(crd)));
                progress.accept(
                        "Leaving CRD %s as it is: Tenon did not install it".formatted(InstalledObjects.name(crd)));
                continue;
            }
            progress.accept("Applying CRD " + InstalledObjects.name(crd));
            session.kubernetes().apply(crd);
            if (!Poller.until(CRD_WAIT, () -> established(crd)))
                throw new OperationRefusedException(
                        "CRD %s was not established in time".formatted(InstalledObjects.name(crd)));
        }
    }

    private boolean established(JsonNode crd) {
        return InstalledObjects.findCrd(session.kubernetes(), crd).map(CustomResourceDefinition::getStatus).stream()
                .flatMap(status -> status.getConditions().stream())
                .anyMatch(condition -> condition.getType().equals("Established")
                        && condition.getStatus().equals("True"));
    }

    private void grantAccess(@Nullable Boolean surge) {
        progress.accept("Applying RBAC");
        Rbac.objects().forEach(session.kubernetes()::apply);
        List<ObjectNode> forSurge = Rbac.forSurge();
        boolean wanted = surge == null
                ? session.kubernetes()
                        .find(client -> client.rbac().clusterRoles().withName(InstalledObjects.name(forSurge.get(0))))
                        .isPresent()
                : surge;
        forSurge.forEach(wanted ? session.kubernetes()::apply : session.kubernetes()::delete);
    }
}
