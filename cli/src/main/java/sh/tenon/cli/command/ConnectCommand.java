package sh.tenon.cli.command;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import sh.tenon.cli.option.ClusterOptions;
import sh.tenon.cli.option.OutputOption;
import sh.tenon.cli.option.PolicyFile;
import sh.tenon.core.TextFormat;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.infra.stack.StackResources;
import sh.tenon.ops.connect.ClusterSession;
import sh.tenon.ops.connect.Connector;
import sh.tenon.ops.connect.InstalledObjects;
import sh.tenon.ops.connect.Rbac;
import sh.tenon.ops.connect.WebhookConfiguration;

/** {@code tenon connect}: sets a cluster up to be served by a stack, or prints what that would install. */
@Command(
        name = "connect",
        description = "Connect a cluster to a stack, or bring its set-up up to date.",
        sortOptions = false,
        abbreviateSynopsis = true,
        footer = {
            "",
            "Settings that you leave out keep their values, except --no-webhook.",
            "",
            "Examples:",
            "  tenon connect prod                          in observe mode if Karpenter is running, else active",
            "  tenon connect prod --max-hourly-cost 40     change one setting",
            "  tenon connect prod --rotate-secret",
            "  tenon connect --print > tenon.yaml          CRDs and RBAC for GitOps, offline"
        })
public final class ConnectCommand extends Subcommand {
    @Parameters(arity = "0..1", paramLabel = "CLUSTER", description = "The EKS cluster.")
    @Nullable
    String cluster;

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            description = "active, or observe to decide and record but change nothing.")
    ClusterSettings.@Nullable Mode mode;

    @Option(
            names = "--max-hourly-cost",
            paramLabel = "USD",
            description = "A cap for all of Tenon's nodes in the cluster; none to lift it.")
    @Nullable
    String maxHourlyCost;

    @Option(
            names = "--node-role-name",
            paramLabel = "NAME",
            description = "The name of the node role that is made. Default: a generated one.")
    @Nullable
    String nodeRoleName;

    @Option(
            names = "--node-policy-arn",
            paramLabel = "ARN",
            split = ",",
            description = "Managed policies to add to the node role.")
    @Nullable
    List<String> nodePolicies;

    @Option(
            names = "--node-policy-file",
            paramLabel = "FILE",
            description = "A JSON policy document to add to the node role.")
    @Nullable
    Path nodePolicyFile;

    @Option(
            names = "--pass-role",
            paramLabel = "ARN",
            split = ",",
            description = "Node roles of your own that classes may name.")
    @Nullable
    List<String> passRoles;

    @Option(
            names = "--alarm-topic",
            paramLabel = "ARN",
            description = "An SNS topic for the cluster's alarms. Default: the stack's.")
    @Nullable
    String alarmTopic;

    @Option(
            names = "--permissions-boundary",
            paramLabel = "ARN",
            description = "A permissions boundary for the node roles that are made.")
    @Nullable
    String permissionsBoundary;

    @Option(names = "--windows", negatable = true, description = "Make a second node role, for Windows.")
    @Nullable
    Boolean windows;

    @Option(
            names = "--steering",
            negatable = true,
            description = "Nominate pods to the nodes bought for them. On for a new cluster.")
    @Nullable
    Boolean steering;

    @Option(
            names = "--allow-surge",
            negatable = true,
            description = "Let Tenon restart single-replica Deployments that ask for it. Off for a new cluster.")
    @Nullable
    Boolean surge;

    @Option(
            names = "--webhook",
            negatable = true,
            description =
                    "Install the webhook, without which pods wait up to a minute longer. Default: on, but off with --print.")
    @Nullable
    Boolean webhook;

    @Option(names = "--rotate-secret", description = "Give the webhook a new secret.")
    boolean rotateSecret;

    @Option(names = "--print", description = "Print the Kubernetes objects instead of applying anything.")
    boolean print;

    @Option(names = "--print-template", description = "Print the per-cluster CloudFormation template.")
    boolean printTemplate;

    @Mixin
    final ClusterOptions options = new ClusterOptions();

    @Mixin
    final OutputOption output = OutputOption.text();

    @Override
    public Integer call() {
        Map<String, String> parameters = parameters();
        if (print && printTemplate)
            throw wrongUsage("--print and --print-template are two files; ask for one at a time");
        if ((print || printTemplate) && !parameters.isEmpty()) {
            throw wrongUsage("what is printed holds no settings; give these to the template as parameters: "
                    + String.join(", ", parameters.keySet()));
        }
        boolean withWebhook = requireNonNullElse(webhook, !print && !printTemplate);
        if (rotateSecret && !withWebhook) throw wrongUsage("--rotate-secret needs the webhook");
        if (printTemplate) printTemplate();
        else if (print) printObjects(withWebhook);
        else connect(new Connector.Request(parameters, withWebhook, rotateSecret, surge));
        return DONE;
    }

    private void connect(Connector.Request request) {
        try (ClusterSession session = options.open(cluster)) {
            Connector.Connected done = new Connector(session, terminal()::note).connect(request);
            if (output.json()) {
                terminal().json(done);
                return;
            }
            terminal()
                    .out()
                    .printf(
                            "Cluster %s is connected to stack %s, in %s mode.%n",
                            done.cluster(), done.stack(), done.mode());
            if (!done.nodeRole().isEmpty()) terminal().out().printf("Classes can use `role: %s`.%n", done.nodeRole());
        }
    }

    private void printTemplate() {
        if (output.json()) terminal().json(Map.of("template", StackResources.clusterTemplate()));
        else terminal().out().print(StackResources.clusterTemplate());
    }

    private void printObjects(boolean withWebhook) {
        var objects = new ArrayList<>(InstalledObjects.crds());
        objects.addAll(Rbac.objects());
        if (Boolean.TRUE.equals(surge)) objects.addAll(Rbac.forSurge());
        if (withWebhook) {
            try (ClusterSession session = options.open(cluster)) {
                session.findRegistration();
                objects.add(WebhookConfiguration.of(session, rotateSecret));
            }
            terminal().warn("the webhook's URL holds a secret; keep this output as you keep a Secret");
        }
        terminal().objects(objects, output.json());
    }

    private Map<String, String> parameters() {
        var parameters = new TreeMap<String, String>();
        if (mode != null) parameters.put(Connector.MODE, TextFormat.label(mode));
        if (maxHourlyCost != null) {
            if (!maxHourlyCost.matches("none|\\d{1,9}(\\.\\d{1,6})?"))
                throw wrongUsage(
                        "--max-hourly-cost is '%s'; give dollars, such as 12.50, or none".formatted(maxHourlyCost));
            parameters.put("MaxHourlyCost", maxHourlyCost.equals("none") ? "" : maxHourlyCost);
        }
        if (nodeRoleName != null) parameters.put("NodeRoleName", nodeRoleName);
        if (nodePolicies != null) parameters.put("NodeManagedPolicyArns", String.join(",", nodePolicies));
        if (nodePolicyFile != null) parameters.put("NodeInlinePolicy", PolicyFile.read(nodePolicyFile));
        if (passRoles != null) parameters.put("PassRoleArns", String.join(",", passRoles));
        if (alarmTopic != null) parameters.put("AlarmTopicArn", alarmTopic);
        if (permissionsBoundary != null) parameters.put("PermissionsBoundaryArn", permissionsBoundary);
        if (windows != null) parameters.put("Windows", windows.toString());
        if (steering != null) parameters.put("Steering", steering.toString());
        return parameters;
    }
}
