package sh.tenon.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdmissionReviewTest {
    private static final String FAILED = "{'reason':'FailedScheduling','reportingController':'default-scheduler'}";
    private static final String NODE = "{'metadata':{'labels':{'tenon.sh/nodeclass':'default'}},'spec':{},"
            + "'status':{'allocatable':{'cpu':'2'},'conditions':[{'type':'Ready','status':'False','lastHeartbeatTime':'1'}]}}";
    private static final String POOL = "{'metadata':{},'spec':{'weight':1},'status':{'nodes':1}}";

    private static boolean hint(String kind, String operation, String before, String after, String more) {
        String review =
                "{'apiVersion':'admission.k8s.io/v1','kind':'AdmissionReview','request':{'uid':'u','kind':{'kind':'%s'},'operation':'%s','oldObject':%s,'object':%s%s}}"
                        .formatted(kind, operation, before, after, more);
        return AdmissionReview.parse(review.replace('\'', '"').getBytes(UTF_8)).hint();
    }

    @Test
    void allowsTheSampleAndTakesItForAHint() {
        var review = AdmissionReview.parse(
                HttpEvents.body(HttpEvents.request(MessagesTest.sample("webhook-failed-scheduling"))
                        .orElseThrow()));

        assertThat(review.hint()).isTrue();
        assertThat(review.allowed()).contains("\"response\":{\"uid\":\"" + review.uid() + "\",\"allowed\":true}");
    }

    @Test
    void ignoresDryRunsOtherReasonsAndTenonsOwnEvents() {
        assertThat(hint("Event", "CREATE", "null", FAILED, "")).isTrue();
        assertThat(hint("Event", "CREATE", "null", FAILED.replace("FailedScheduling", "PodUnschedulable"), ""))
                .isTrue();
        assertThat(hint("Event", "CREATE", "null", FAILED, ",'dryRun':true")).isFalse();
        assertThat(hint("Event", "CREATE", "null", FAILED, ",'userInfo':{'username':'tenon:reconciler'}"))
                .isFalse();
        assertThat(hint("Event", "CREATE", "null", FAILED.replace("default-scheduler", "tenon"), ""))
                .isFalse();
        assertThat(hint("Event", "CREATE", "null", FAILED.replace("FailedScheduling", "Pulled"), ""))
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'False'      | 'True'                             | true
            'spec':{}    | 'spec':{'taints':[{'key':'a'}]}    | true
            'spec':{}    | 'spec':{'unschedulable':true}      | true
            'cpu':'2'    | 'cpu':'2','nvidia.com/gpu':'1'     | true
            'labels'     | 'deletionTimestamp':'t','labels'   | true
            Time':'1'    | Time':'2'                          | false
            """)
    void hintsOnTheChangesOfANodeThatNeedAPass(String from, String to, boolean expected) {
        assertThat(hint("Node", "UPDATE", NODE, NODE.replace(from, to), "")).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        {'reason':'ScalingReplicaSet','note':'Scaled down replica set a from 2 to 1'} | true
        {'reason':'ScalingReplicaSet','note':'Scaled up replica set a from 1 to 2'}   | false
        {'reason':'SuccessfulDelete','regarding':{'kind':'StatefulSet'}}              | true
        {'reason':'SuccessfulDelete','regarding':{'kind':'ReplicaSet'}}               | false
        """)
    void hintsOnceOnAScaleInEvenIfItRepeatsAnEarlierOne(String event, boolean expected) {
        assertThat(hint("Event", "CREATE", "null", event, "")).isEqualTo(expected);
        assertThat(hint("Event", "UPDATE", event, event, "")).isEqualTo(expected);
    }

    @Test
    void hintsOnlyOnTenonsNodes() {
        assertThat(hint("Node", "CREATE", "null", NODE, "")).isTrue();
        assertThat(hint("Node", "DELETE", NODE.replace("nodeclass", "claim"), "null", ""))
                .isTrue();
        assertThat(hint("Node", "CREATE", "null", NODE.replace("tenon.sh", "example.com"), ""))
                .isFalse();
    }

    @Test
    void hintsOnAPoolsSpecAndNotOnItsStatus() {
        assertThat(hint("NodePool", "UPDATE", POOL, POOL.replace("'weight':1", "'weight':2"), ""))
                .isTrue();
        assertThat(hint("EC2NodeClass", "DELETE", POOL, "null", "")).isTrue();
        assertThat(hint("NodePool", "UPDATE", POOL, POOL.replace("'nodes':1", "'nodes':2"), ""))
                .isFalse();
    }
}
