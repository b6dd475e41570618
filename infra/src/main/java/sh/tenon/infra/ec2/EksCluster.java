package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import java.util.stream.Collectors;
import sh.tenon.core.Digest;
import sh.tenon.core.cluster.ScoringStrategy;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.EksIamLookups;
import sh.tenon.infra.kubernetes.KubeApi;
import sh.tenon.infra.userdata.ClusterAccess;
import software.amazon.awssdk.services.eks.model.Cluster;
import software.amazon.awssdk.services.eks.model.KubeSchedulerConfigResponse;
import software.amazon.awssdk.services.eks.model.KubernetesNetworkConfigResponse;
import software.amazon.awssdk.services.eks.model.NodeResourcesFitConfig;
import software.amazon.awssdk.services.eks.model.ResourceWeight;
import software.amazon.awssdk.services.eks.model.ScoringStrategyType;

/**
 * What Tenon needs of EKS's {@code DescribeCluster}: the version, the VPC, and how to reach the API server. The id
 * tells a cluster from an earlier one of the same name.
 */
public record EksCluster(
        String id,
        String arn,
        String version,
        String vpcId,
        ClusterAccess access,
        ScoringStrategy scoring,
        boolean zonalShift) {

    public static EksCluster require(AwsClients aws, String name) {
        return describe(aws, name)
                .orElseThrow(() -> new PortFailure(
                        PortFailure.Kind.REFUSED, "EKS has no cluster named %s in %s".formatted(name, aws.region())));
    }

    public KubeApi.Endpoint endpoint() {
        return new KubeApi.Endpoint(access.endpoint(), access.certificateAuthority());
    }

    /** Empty if there is no such cluster. */
    static Optional<EksCluster> describe(AwsClients aws, String name) {
        return EksIamLookups.cluster(aws, name).map(EksCluster::of);
    }

    private static EksCluster of(Cluster cluster) {
        if (cluster.endpoint() == null
                || cluster.certificateAuthority() == null
                || cluster.certificateAuthority().data() == null) {
            throw new PortFailure(
                    PortFailure.Kind.UNREACHABLE,
                    "Cluster %s has no endpoint while it is %s".formatted(cluster.name(), cluster.statusAsString()));
        }
        KubernetesNetworkConfigResponse network = cluster.kubernetesNetworkConfig();
        String cidr = network == null
                ? null
                : "ipv6".equals(network.ipFamilyAsString()) ? network.serviceIpv6Cidr() : network.serviceIpv4Cidr();
        return new EksCluster(
                // Resources are tagged with this, so it can never be worked out another way.
                Digest.of(cluster.arn() + "@" + cluster.createdAt().toEpochMilli(), 12),
                cluster.arn(),
                cluster.version(),
                cluster.resourcesVpcConfig().vpcId(),
                new ClusterAccess(
                        cluster.name(),
                        cluster.endpoint(),
                        cluster.certificateAuthority().data(),
                        requireNonNullElse(cidr, "")),
                scoring(cluster),
                cluster.zonalShiftConfig() != null
                        && Boolean.TRUE.equals(cluster.zonalShiftConfig().enabled()));
    }

    private static ScoringStrategy scoring(Cluster cluster) {
        return Optional.ofNullable(cluster.kubeSchedulerConfig())
                .map(KubeSchedulerConfigResponse::nodeResourcesFit)
                .map(NodeResourcesFitConfig::scoringStrategy)
                .map(set -> new ScoringStrategy(
                        set.type() == ScoringStrategyType.MOST_ALLOCATED,
                        set.resources().isEmpty()
                                ? ScoringStrategy.DEFAULT.weights()
                                : set.resources().stream()
                                        .collect(Collectors.toMap(
                                                ResourceWeight::name,
                                                resource -> requireNonNullElse(resource.weight(), 1),
                                                Integer::sum))))
                .orElse(ScoringStrategy.DEFAULT);
    }
}
