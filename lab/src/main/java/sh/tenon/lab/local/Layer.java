package sh.tenon.lab.local;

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
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The controls of the layer over Moto: the Python functions marked {@code @control} in the {@code aws} resources. */
record Layer(URI endpoint) {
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
            "queues",
            "resources",
            "server",
            "stacks",
            "templates",
            "upstream",
            "userdata",
            "wire");

    /** Starts the server without waiting for it. It reads the catalog only when that is first needed. */
    Program start(Path folder, URI gateway, Path catalog, Path journal, @Nullable URI upstream) {
        Path code = Disk.fresh(folder.resolve("aws"));
        MODULES.forEach(name -> Disk.extract("aws/" + name + ".py", code.resolve(name + ".py")));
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
        return Program.start(
                List.of(
                        Tools.moto().resolve("python").toString(),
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

    boolean answers() {
        try {
            call("dead_letters");
            return true;
        } catch (LabFailure notYet) {
            return false;
        }
    }

    JsonNode call(String control, @Nullable Object... arguments) {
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
    Map<String, String> environment(String caller) {
        return Map.of(
                "AWS_ENDPOINT_URL",
                endpoint.toString(),
                "AWS_DEFAULT_REGION",
                LabAws.REGION,
                "AWS_REGION",
                LabAws.REGION,
                "AWS_ACCESS_KEY_ID",
                caller,
                "AWS_SECRET_ACCESS_KEY",
                caller,
                "AWS_EC2_METADATA_DISABLED",
                "true");
    }
}
