package sh.tenon.infra.aws;

import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.port.PortFailure;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.ContainerCredentialsProvider;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider;
import software.amazon.awssdk.auth.credentials.ProfileCredentialsProvider;
import software.amazon.awssdk.awscore.client.builder.AwsClientBuilder;
import software.amazon.awssdk.awscore.client.builder.AwsSyncClientBuilder;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.DefaultAwsRegionProviderChain;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.eks.EksClient;
import software.amazon.awssdk.services.eventbridge.EventBridgeClient;
import software.amazon.awssdk.services.iam.IamClient;
import software.amazon.awssdk.services.sqs.SqsClient;
import software.amazon.awssdk.services.ssm.SsmClient;
import software.amazon.awssdk.services.sts.StsClient;

/**
 * The clients of one account and region, each made on first use. Ask for a client at every call and do not keep it, so
 * that {@link #renew} reaches everything. Making one reads no credentials and opens no connection.
 */
public final class AwsClients {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(2);
    /** For services that answer in milliseconds, where a second try is quicker than waiting. */
    private static final Duration QUICK = Duration.ofSeconds(5);

    private static final Duration SLOW = Duration.ofSeconds(20);
    private static final int ATTEMPTS = 3;

    /** In Lambda, for all attempts of a call to a service that launching and draining can do without. */
    private static final Duration DISPENSABLE = Duration.ofSeconds(3);

    /** The same for a look-up in EC2. */
    private static final Duration EC2_LOOKUP = Duration.ofSeconds(10);

    private final Region region;
    private final @Nullable URI endpoint;
    private final Supplier<AwsCredentialsProvider> credentials;
    private final Function<Duration, SdkHttpClient> transport;
    private final boolean deadlines;
    private final Map<String, Object> made = new HashMap<>();

    private AwsClients(
            Region region,
            @Nullable URI endpoint,
            Supplier<AwsCredentialsProvider> credentials,
            Function<Duration, SdkHttpClient> transport,
            boolean deadlines) {
        this.deadlines = deadlines;
        this.region = region;
        this.endpoint = endpoint;
        this.credentials = credentials;
        this.transport = transport;
    }

    /**
     * In Lambda, whose credentials are behind a local address under SnapStart and otherwise in variables. The SDK's chain
     * would first load every other provider, which takes longer than the rest of a primed call.
     */
    public static AwsClients inLambda() {
        AwsClients usual = of(null, null);
        return new AwsClients(
                usual.region,
                usual.endpoint,
                () -> System.getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != null
                        ? ContainerCredentialsProvider.builder().build()
                        : EnvironmentVariableCredentialsProvider.create(),
                usual.transport,
                true);
    }

    /** As the AWS CLI would with {@code --profile} and {@code --region}; the environment supplies what is null. */
    public static AwsClients of(@Nullable String profile, @Nullable String region) {
        String url = System.getenv("AWS_ENDPOINT_URL");
        URI endpoint = url == null || url.isBlank() ? null : URI.create(url);
        return new AwsClients(
                region == null ? defaultRegion(profile) : Region.of(region),
                endpoint,
                () -> profile == null
                        ? DefaultCredentialsProvider.builder().build()
                        : ProfileCredentialsProvider.create(profile),
                urlConnection(endpoint),
                false);
    }

    /** Every service at one endpoint, such as an emulator's. */
    public static AwsClients at(URI endpoint, String region, AwsCredentialsProvider credentials) {
        return new AwsClients(Region.of(region), endpoint, () -> credentials, urlConnection(endpoint), false);
    }

    /** The same clients over another transport. */
    public AwsClients over(SdkHttpClient http) {
        return new AwsClients(region, endpoint, credentials, timeout -> http, deadlines);
    }

    public String region() {
        return region.id();
    }

    /** Where every request goes instead of AWS, if anywhere. */
    public Optional<URI> endpoint() {
        return Optional.ofNullable(endpoint);
    }

    public AwsCredentialsProvider credentials() {
        return once("credentials", AwsCredentialsProvider.class, credentials);
    }

    /** For requests that have no SDK client. */
    SdkHttpClient http(boolean patient) {
        return http(patient ? SLOW : DISPENSABLE);
    }

    public Ec2Client ec2() {
        return once("ec2", Ec2Client.class, () -> build(Ec2Client.builder(), SLOW, ATTEMPTS));
    }

    /** Never repeats a request, so that an error is known to be about the only attempt. */
    public Ec2Client ec2WithoutRetries() {
        return once("ec2-once", Ec2Client.class, () -> build(Ec2Client.builder(), SLOW, 1));
    }

    /** For what a class selects, which a pass must not spend all its time on. */
    public Ec2Client ec2Lookups() {
        return once("ec2-lookups", Ec2Client.class, () -> build(Ec2Client.builder(), SLOW, ATTEMPTS, EC2_LOOKUP));
    }

    public DynamoDbClient dynamo() {
        return once("dynamo", DynamoDbClient.class, () -> build(DynamoDbClient.builder(), QUICK, ATTEMPTS));
    }

    public SqsClient sqs() {
        return once("sqs", SqsClient.class, () -> build(SqsClient.builder(), QUICK, ATTEMPTS));
    }

    public SsmClient ssm() {
        return once("ssm", SsmClient.class, () -> build(SsmClient.builder(), QUICK, ATTEMPTS, DISPENSABLE));
    }

    public EksClient eks() {
        return once("eks", EksClient.class, () -> build(EksClient.builder(), QUICK, ATTEMPTS, DISPENSABLE));
    }

    public IamClient iam() {
        return once("iam", IamClient.class, () -> build(IamClient.builder(), QUICK, ATTEMPTS, DISPENSABLE));
    }

    public StsClient sts() {
        return once("sts", StsClient.class, () -> build(StsClient.builder(), QUICK, ATTEMPTS));
    }

    public EventBridgeClient eventBridge() {
        return once("events", EventBridgeClient.class, () -> build(EventBridgeClient.builder(), QUICK, 2, DISPENSABLE));
    }

    /** A client of a service that the functions do not call, and whose library is therefore not in their package. */
    public <C, B extends AwsClientBuilder<B, C> & AwsSyncClientBuilder<B, C>> C other(
            Class<C> type, Supplier<B> builder) {
        return once(type.getName(), type, () -> build(builder.get(), SLOW, ATTEMPTS));
    }

    /** Forgets every client and the credentials, as is needed after a snapshot is restored. */
    public synchronized void renew() {
        made.clear();
    }

    private synchronized <T> T once(String name, Class<T> type, Supplier<T> maker) {
        Object client = made.get(name);
        if (client == null) {
            client = maker.get();
            made.put(name, client);
        }
        return type.cast(client);
    }

    private SdkHttpClient http(Duration timeout) {
        return once("http-" + timeout, SdkHttpClient.class, () -> transport.apply(timeout));
    }

    private <C, B extends AwsClientBuilder<B, C> & AwsSyncClientBuilder<B, C>> C build(
            B builder, Duration timeout, int attempts) {
        return build(builder, timeout, attempts, null);
    }

    private <C, B extends AwsClientBuilder<B, C> & AwsSyncClientBuilder<B, C>> C build(
            B builder, Duration timeout, int attempts, @Nullable Duration deadline) {
        if (endpoint != null) builder.endpointOverride(endpoint);
        return builder.region(region)
                .credentialsProvider(credentials())
                // A thread that waits for a socket cannot be interrupted, so the socket has to give up in time too.
                .httpClient(http(deadlines && deadline != null ? deadline : timeout))
                .overrideConfiguration(config -> config.apiCallTimeout(deadlines ? deadline : null)
                        .retryStrategy(AwsRetryStrategy.standardRetryStrategy().toBuilder()
                                .maxAttempts(attempts)
                                .build()))
                .build();
    }

    private static Function<Duration, SdkHttpClient> urlConnection(@Nullable URI endpoint) {
        // The scheme picks the variable. Left alone, the SDK reads HTTP_PROXY and never HTTPS_PROXY.
        String scheme = endpoint != null && "http".equals(endpoint.getScheme()) ? "http" : "https";
        return timeout -> UrlConnectionHttpClient.builder()
                .connectionTimeout(CONNECT_TIMEOUT)
                .socketTimeout(timeout)
                .proxyConfiguration(proxy -> proxy.scheme(scheme))
                .build();
    }

    private static Region defaultRegion(@Nullable String profile) {
        try {
            return DefaultAwsRegionProviderChain.builder()
                    .profileName(profile)
                    .build()
                    .getRegion();
        } catch (SdkClientException e) {
            throw new PortFailure(PortFailure.Kind.REFUSED, "No AWS region is set; use --region or AWS_REGION", e);
        }
    }
}
