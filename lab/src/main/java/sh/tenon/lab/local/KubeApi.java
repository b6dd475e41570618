package sh.tenon.lab.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import javax.net.ssl.SSLContext;
import tools.jackson.databind.JsonNode;

/** The API server as its administrator sees it, in plain JSON: cheap enough to stand in for hundreds of kubelets. */
public final class KubeApi {
    /** The API server answered with an error. */
    public static final class Refused extends LabFailure {
        private static final long serialVersionUID = 1;
        private final int status;

        Refused(int status, String message) {
            super(message);
            this.status = status;
        }

        public int status() {
            return status;
        }
    }

    private static final String JSON = "application/json";

    private final HttpClient http;
    private final URI endpoint;
    private final String token;

    KubeApi(URI endpoint, SSLContext tls, String token) {
        this.http = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .proxy(HttpClient.Builder.NO_PROXY)
                .sslContext(tls)
                .build();
        this.endpoint = endpoint;
        this.token = token;
    }

    public JsonNode get(String path) {
        return Json.MAPPER.readTree(send("GET", path, JSON, ""));
    }

    /** The objects of a collection; none if the server does not know the kind. */
    public List<JsonNode> list(String path) {
        return list(path, JSON);
    }

    /** The same with nothing but each object's metadata. */
    public List<JsonNode> listMetadata(String path) {
        return list(path, JSON + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
    }

    private List<JsonNode> list(String path, String accepted) {
        try {
            return Json.MAPPER
                    .readTree(send(request(path).header("Accept", accepted)))
                    .path("items")
                    .valueStream()
                    .toList();
        } catch (Refused e) {
            if (e.status() == 404) {
                return List.of();
            }
            throw e;
        }
    }

    public void post(String path, JsonNode object) {
        send("POST", path, JSON, object.toString());
    }

    public void put(String path, JsonNode object) {
        send("PUT", path, JSON, object.toString());
    }

    /** A JSON merge patch, in which a list replaces the old one. */
    public void patch(String path, JsonNode patch) {
        send("PATCH", path, "application/merge-patch+json", patch.toString());
    }

    /** A strategic merge patch, in which conditions merge by their type. */
    public void merge(String path, JsonNode patch) {
        send("PATCH", path, "application/strategic-merge-patch+json", patch.toString());
    }

    /** Deletes an object or a collection with no grace period. One that has already gone is no error. */
    public void delete(String path) {
        delete(path, Json.of("gracePeriodSeconds", 0));
    }

    void delete(String path, JsonNode options) {
        try {
            send("DELETE", path, JSON, options.toString());
        } catch (Refused e) {
            if (e.status() != 404) {
                throw e;
            }
        }
    }

    boolean answers(String path) {
        try {
            send("GET", path, JSON, "");
            return true;
        } catch (LabFailure notYet) {
            return false;
        }
    }

    /** Passes on each event's type and object, first for all that exist, until the server ends the watch. */
    void watch(String path, BiConsumer<String, JsonNode> listener) {
        var response = exchange(
                request(path + (path.contains("?") ? "&" : "?") + "watch=true&resourceVersion=0")
                        .build(),
                BodyHandlers.ofInputStream());
        try (var lines = new BufferedReader(new InputStreamReader(response.body(), UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                JsonNode event = Json.MAPPER.readTree(line);
                if (event.at("/object/metadata").has("uid")) {
                    listener.accept(Json.text(event, "/type"), event.path("object"));
                }
            }
        } catch (IOException e) {
            throw new LabFailure("the watch on " + path + " broke", e);
        }
    }

    private byte[] send(String method, String path, String contentType, String body) {
        return send(request(path).header("Content-Type", contentType).method(method, BodyPublishers.ofString(body)));
    }

    private byte[] send(HttpRequest.Builder request) {
        HttpResponse<byte[]> response =
                exchange(request.timeout(Duration.ofMinutes(1)).build(), BodyHandlers.ofByteArray());
        if (response.statusCode() >= 300) {
            throw new Refused(response.statusCode(), response.request() + ": " + new String(response.body(), UTF_8));
        }
        return response.body();
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(endpoint.resolve(path)).header("Authorization", "Bearer " + token);
    }

    private <T> HttpResponse<T> exchange(HttpRequest request, HttpResponse.BodyHandler<T> handler) {
        try {
            return http.send(request, handler);
        } catch (IOException e) {
            throw new LabFailure(request.toString(), e);
        } catch (InterruptedException e) {
            throw Await.interrupted(e);
        }
    }
}
