package sh.tenon.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterOptionsTest {
    private static final byte[] STACK = """
            <DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackStatus>CREATE_COMPLETE</StackStatus><Outputs><member>
            <OutputKey>ReconcilerRoleArn</OutputKey><OutputValue>arn:aws:iam::111122223333:role/reconciler</OutputValue>
            </member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>""".getBytes(UTF_8);

    /** The stack has no table, so a command that is let through stops there. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            arn:aws:eks:eu-west-1:111122223333:cluster/prod | pause                               | for region eu-west-1
            prod.eu-west-1.eksctl.io                        | pause                               | for region eu-west-1
            arn:aws:eks:us-east-1:444455556666:cluster/prod | pause                               | for account 444455556666
            arn:aws:eks:us-east-1:111122223333:cluster/prod | pause --context work --cluster test | for cluster prod
            arn:aws:eks:us-east-1:111122223333:cluster/prod | pause                               | TableName
            arn:aws:eks:eu-west-1:444455556666:cluster/prod | pause --cluster prod                | TableName
            """)
    void actsOnNoNamesakeOfTheContextsCluster(String cluster, String command, String says, @TempDir Path folder)
            throws IOException {
        Path kubeconfig = Files.writeString(folder.resolve("config"), """
                current-context: work
                contexts: [{name: work, context: {cluster: "%1$s"}}]
                clusters: [{name: "%1$s", cluster: {}}]
                """.formatted(cluster));
        HttpServer aws = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        aws.createContext("/", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, STACK.length);
                exchange.getResponseBody().write(STACK);
            }
        });
        aws.start();
        try {
            Map<String, String> environment = Map.of(
                    "KUBECONFIG", kubeconfig.toString(),
                    "TENON_STACK", "tenon",
                    "AWS_REGION", "us-east-1",
                    "AWS_ENDPOINT_URL", "http://127.0.0.1:" + aws.getAddress().getPort(),
                    "AWS_ACCESS_KEY_ID", "test",
                    "AWS_SECRET_ACCESS_KEY", "test");
            assertThat(Run.tenon(environment, "", command.split(" ")).exits(1).err())
                    .contains(says);
        } finally {
            aws.stop(0);
        }
    }
}
