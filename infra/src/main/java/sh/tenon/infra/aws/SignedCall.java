package sh.tenon.infra.aws;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import sh.tenon.core.port.PortFailure;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.HttpExecuteRequest;
import software.amazon.awssdk.http.HttpExecuteResponse;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.http.auth.spi.signer.SignedRequest;
import software.amazon.awssdk.regions.PartitionMetadata;
import software.amazon.awssdk.regions.Region;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Calls a service of which Tenon uses one action, which does not earn an SDK module.
 *
 * @param service its signing name
 * @param patient whether a slow answer is worth waiting for
 */
public record SignedCall(AwsClients aws, String service, String region, boolean patient) {
    /** For an action of a REST service that takes no body. */
    public JsonNode get(String action, String path) {
        URI host = aws.endpoint()
                .orElseGet(() -> URI.create("https://%s.%s.%s"
                        .formatted(
                                service,
                                region,
                                PartitionMetadata.of(Region.of(region)).dnsSuffix())));
        try {
            return JsonMapper.shared()
                    .readTree(send(
                            SdkHttpRequest.builder()
                                    .method(SdkHttpMethod.GET)
                                    .uri(host.resolve(path))
                                    .build(),
                            ""));
        } catch (IOException | UncheckedIOException | SdkException | JacksonException e) {
            throw new PortFailure(
                    PortFailure.Kind.UNREACHABLE, "%s:%s: %s".formatted(service, action, e.getMessage()), e);
        }
    }

    /** Sends the request once, and returns the body of a successful reply. */
    public String send(SdkHttpRequest request, String body) throws IOException {
        SignedRequest signed = AwsV4HttpSigner.create()
                .sign(signing -> signing.identity(aws.credentials().resolveCredentials())
                        .request(request)
                        .payload(ContentStreamProvider.fromUtf8String(body))
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, service)
                        .putProperty(AwsV4HttpSigner.REGION_NAME, region));
        HttpExecuteResponse response = aws.http(patient)
                .prepareRequest(HttpExecuteRequest.builder()
                        .request(signed.request())
                        .contentStreamProvider(
                                body.isEmpty() ? null : signed.payload().orElseThrow())
                        .build())
                .call();
        try (InputStream in =
                response.responseBody().map(InputStream.class::cast).orElseGet(InputStream::nullInputStream)) {
            String answer = new String(in.readAllBytes(), UTF_8);
            if (response.httpResponse().isSuccessful()) return answer;
            throw new IOException(
                    "HTTP %d: %.200s".formatted(response.httpResponse().statusCode(), answer));
        }
    }
}
