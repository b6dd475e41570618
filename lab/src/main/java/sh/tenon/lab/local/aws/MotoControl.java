package sh.tenon.lab.local.aws;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.catalog.InstanceType;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.catalog.CatalogFile;
import sh.tenon.lab.local.support.ChildProcess;
import sh.tenon.lab.local.support.Disk;
import sh.tenon.lab.local.support.Json;
import sh.tenon.lab.local.support.LabFailure;
import sh.tenon.lab.local.support.ToolInstaller;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Starts and controls the lab's AWS: Moto, with a layer of Python over it that adds what Moto lacks, such as fleets and
 * interruptions. {@link #call} reaches the functions of that layer that are marked {@code @control}.
 */
public record MotoControl(URI endpoint) {
    /** The access key of a person, as opposed to a function. */
    public static final String OPERATOR = "operator";

    private static final String REGION = "us-east-1";

    private static final List<String> MODULES = List.of(
            "account",
            "backends",
            "brokers",
            "bus",
            "catalog",
            "eks",
            "faults",
            "fleets",
            "images",
            "instances",
            "journal",
            "layer",
            "listing",
            "nodes",
            "capacity",
            "queues",
            "resources",
            "server",
            "stacks",
            "templates",
            "upstream",
            "userdata",
            "wire");

    /** Starts the server without waiting for it. It reads the catalog only when that is first needed. */
    public ChildProcess start(Path folder, URI gateway, Path catalog, Path journal, @Nullable URI upstream) {
        Path code = Disk.fresh(folder.resolve("aws"));
        MODULES.forEach(name -> Disk.extract("/sh/tenon/lab/local/aws/" + name + ".py", code.resolve(name + ".py")));
        JsonNode settings = Json.of(
                "endpoint",
                endpoint.toString(),
                "gateway",
                gateway.toString(),
                "catalog",
                catalog.toString(),
                "journal",
                journal.toString(),
                "upstream",
                upstream == null ? "" : upstream.toString());
        return ChildProcess.start(
                List.of(
                        ToolInstaller.moto().resolve("python").toString(),
                        code.resolve("server.py").toString(),
                        settings.toString()),
                Map.of(
                        "MOTO_EC2_LOAD_DEFAULT_AMIS",
                        "false",
                        "AWS_EC2_METADATA_DISABLED",
                        "true",
                        "AWS_ENDPOINT_URL",
                        endpoint.toString()),
                folder.resolve("aws.log"));
    }

    public boolean answers() {
        try {
            call("dead_letters");
            return true;
        } catch (LabFailure notYet) {
            return false;
        }
    }

    public JsonNode call(String control, @Nullable Object... arguments) {
        try {
            var connection = (HttpURLConnection)
                    endpoint.resolve("/lab/" + control).toURL().openConnection(Proxy.NO_PROXY);
            connection.setDoOutput(true);
            try (OutputStream out = connection.getOutputStream()) {
                out.write(Json.MAPPER.writeValueAsBytes(arguments));
            }
            boolean done = connection.getResponseCode() == 200;
            try (InputStream in = done ? connection.getInputStream() : connection.getErrorStream()) {
                if (!done) {
                    throw new LabFailure(control + " failed: " + new String(in.readAllBytes(), UTF_8));
                }
                return Json.MAPPER.readTree(in.readAllBytes());
            }
        } catch (IOException e) {
            throw new LabFailure("cannot reach the lab's AWS at " + endpoint, e);
        }
    }

    /** How a process reaches this endpoint and no other. The access key names the caller, and is its own secret. */
    public Map<String, String> environment(String caller) {
        return Map.of(
                "AWS_ENDPOINT_URL",
                endpoint.toString(),
                "AWS_DEFAULT_REGION",
                REGION,
                "AWS_REGION",
                REGION,
                "AWS_ACCESS_KEY_ID",
                caller,
                "AWS_SECRET_ACCESS_KEY",
                caller,
                "AWS_EC2_METADATA_DISABLED",
                "true");
    }

    /** New clients with the operator's credentials. */
    public AwsClients clients() {
        return AwsClients.at(
                endpoint, REGION, StaticCredentialsProvider.create(AwsBasicCredentials.create(OPERATOR, OPERATOR)));
    }

    /** A stack's resources by logical id: {@code Type}, {@code PhysicalId}, and {@code Properties} fully resolved. */
    public JsonNode resources(String stackName) {
        return call("stack_resources", stackName);
    }

    /** Writes what the lab's EC2 sells: the bundled catalog, with its modelled spot prices as the real ones. */
    public static void writeCatalog(Path file) {
        JsonNode json = Json.MAPPER.readTree(Disk.extract("/sh/tenon/infra/catalog/ec2-us-east-1.json", file));
        Map<String, Map<String, Double>> spot = CatalogFile.bundled().types().stream()
                .collect(Collectors.toMap(InstanceType::name, InstanceType::spotPrices));
        for (JsonNode type : json.path("InstanceTypes")) {
            ((ObjectNode) type).putPOJO("SpotPrices", spot.getOrDefault(Json.text(type, "/InstanceType"), Map.of()));
        }
        Disk.write(file, Json.MAPPER.writeValueAsString(json));
    }
}
