package sh.tenon.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import sh.tenon.infra.manifest.Conversion;
import sh.tenon.infra.manifest.Yaml;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "convert",
        description = "Print older Karpenter objects, and EKS Auto Mode's, as v1 pools and classes.",
        footer = {
            "",
            "What cannot be carried over is reported on standard error.",
            "",
            "Examples:",
            "  tenon convert -f provisioner.yaml > pool.yaml",
            "  kubectl get provisioners,awsnodetemplates -o yaml | tenon convert -f -"
        })
final class ConvertCommand extends Subcommand {
    @Mixin
    final FileOption files = new FileOption();

    @Mixin
    final Output output = Output.usually("yaml");

    @Override
    public Integer call() {
        Conversion.Result result = Conversion.of(files.sources(), terminal().in());
        FileOption.report(result.findings(), terminal());
        if (result.objects().isEmpty()) terminal().warn("the files hold no pool or class");
        if (output.json()) {
            ObjectNode list = JsonNodeFactory.instance
                    .objectNode()
                    .put("apiVersion", "v1")
                    .put("kind", "List");
            list.putArray("items").addAll(result.objects());
            terminal().json(list);
        } else {
            terminal().out().print(Yaml.write(result.objects()));
        }
        return DONE;
    }
}
