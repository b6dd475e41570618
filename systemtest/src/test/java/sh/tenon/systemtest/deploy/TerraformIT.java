package sh.tenon.systemtest.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import sh.tenon.core.port.ClusterRegistration;
import sh.tenon.core.state.ClusterSettings;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.stack.Registrations;
import sh.tenon.lab.local.support.ToolInstaller;
import sh.tenon.systemtest.lab.SharedLab;
import sh.tenon.systemtest.lab.Shell;
import sh.tenon.systemtest.lab.Upstream;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;

/** The Terraform module under OpenTofu, on LocalStack. Its provider is a large download, so it runs only with {@code -Dterraform}. */
@EnabledIfSystemProperty(named = "terraform", matches = ".*")
class TerraformIT {
    private interface Command {
        String run(String arguments);
    }

    private static final String ROOT_MODULE = """
        provider "aws" {
          s3_use_path_style           = true
          skip_credentials_validation = true
          skip_metadata_api_check     = true
          skip_requesting_account_id  = true
        }
        resource "aws_s3_bucket" "code" {
          bucket = "tenon-code"
        }
        module "tenon" {
          source      = "%s/terraform"
          stack_name  = "by-terraform"
          code_bucket = aws_s3_bucket.code.id
          parameters  = { AuditRetentionDays = "7" }
          clusters    = { prod = { Mode = "observe" } }
        }
        output "days" {
          value = module.tenon.stack["AuditRetentionDays"]
        }
        output "role" {
          value = module.tenon.clusters["prod"]["NodeRoleArn"]
        }
        """;

    @Test
    void deploysTheStackAndAClusterAndRemovesBoth(@TempDir Path folder) throws IOException {
        Path bin = ToolInstaller.conda(
                "opentofu-1", "opentofu=1", "terraform-provider-aws=6", "terraform-provider-archive=2");
        URI endpoint = Upstream.endpoint().orElseGet(() -> Upstream.localStack().endpoint());
        var environment = new HashMap<>(Upstream.environment(endpoint));
        // Go sends all but loopback traffic to this proxy, where nothing listens.
        environment.putAll(Map.of(
                "HTTP_PROXY",
                "http://127.0.0.1:9",
                "HTTPS_PROXY",
                "http://127.0.0.1:9",
                "NO_PROXY",
                "",
                "TF_CLI_ARGS",
                "-no-color"));
        // A module is used in place only if its path is relative, and this one reads files beside it.
        Files.writeString(folder.resolve("main.tf"), ROOT_MODULE.formatted(folder.relativize(SharedLab.HOME)));
        // The packages are laid out for Terraform's registry, and OpenTofu looks under its own.
        Path installed = bin.resolveSibling("plugins/registry.terraform.io");
        try (Stream<Path> files = Files.walk(installed)) {
            for (Path provider : files.filter(Files::isRegularFile).toList()) {
                Path link = folder.resolve("plugins/registry.opentofu.org").resolve(installed.relativize(provider));
                Files.createDirectories(link.getParent());
                Files.createSymbolicLink(link, provider);
            }
        }
        Command tofu = arguments -> Shell.run(
                environment,
                "",
                Stream.concat(Stream.of(bin.resolve("tofu"), "-chdir=" + folder), Stream.of(arguments.split(" ", -1)))
                        .toArray());
        var registrations = new Registrations(
                AwsClients.at(endpoint, "us-east-1", () -> AwsBasicCredentials.create("testing", "testing")));

        tofu.run("init -plugin-dir=plugins");
        tofu.run("apply -auto-approve");

        assertThat(tofu.run("output -raw days")).isEqualTo("7");
        assertThat(tofu.run("output -raw role")).contains("role/tenon-us-east-1/by-terraform/");
        assertThat(registrations.find("prod"))
                .contains(ClusterRegistration.of("by-terraform", "prod").withMode(ClusterSettings.Mode.OBSERVE));
        tofu.run("destroy -auto-approve");
        assertThat(registrations.all()).isEmpty();
    }
}
