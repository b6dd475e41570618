package sh.tenon.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.amazonaws.services.lambda.runtime.events.APIGatewayV2HTTPEvent;
import com.amazonaws.services.lambda.runtime.events.APIGatewayV2HTTPResponse;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/** Reads a request to one of the stack's HTTP APIs, and writes its response. */
public final class HttpEvents {
    private HttpEvents() {}

    /** Empty if a schedule made the call. */
    public static Optional<APIGatewayV2HTTPEvent> request(byte[] event) {
        JsonNode json = Json.parse(event);
        return AwsEvents.isScheduled(json)
                ? Optional.empty()
                : Optional.of(Json.bind(json, APIGatewayV2HTTPEvent.class));
    }

    /** Empty if the path has none of that name. */
    public static String pathParameter(APIGatewayV2HTTPEvent request, String name) {
        return Optional.ofNullable(request.getPathParameters())
                .map(parameters -> parameters.get(name))
                .orElse("");
    }

    /** Empty if the request has none. API Gateway gives the names in lower case. */
    public static String header(APIGatewayV2HTTPEvent request, String name) {
        return Optional.ofNullable(request.getHeaders())
                .map(headers -> headers.get(name))
                .orElse("");
    }

    /** @throws MalformedEvent if it is said to be base64 and is not */
    public static byte[] body(APIGatewayV2HTTPEvent request) {
        String body = requireNonNullElse(request.getBody(), "");
        try {
            return request.getIsBase64Encoded() ? Base64.getDecoder().decode(body) : body.getBytes(UTF_8);
        } catch (IllegalArgumentException e) {
            throw new MalformedEvent("not valid base64");
        }
    }

    public static String response(int status, String jsonBody) {
        return Json.write(APIGatewayV2HTTPResponse.builder()
                .withStatusCode(status)
                .withHeaders(Map.of("content-type", "application/json"))
                .withBody(jsonBody)
                .build());
    }

    public static String response(int status, Map<String, String> headers, byte[] body) {
        return Json.write(APIGatewayV2HTTPResponse.builder()
                .withStatusCode(status)
                .withHeaders(headers)
                .withBody(Base64.getEncoder().encodeToString(body))
                .withIsBase64Encoded(true)
                .build());
    }

    public static String error(int status, String reason) {
        return response(status, Json.write(Map.of("message", reason)));
    }
}
