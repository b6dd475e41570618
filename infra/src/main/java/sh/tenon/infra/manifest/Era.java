package sh.tenon.infra.manifest;

import java.util.Optional;

/** The APIs that {@code convert} reads. */
enum Era {
    V1ALPHA5,
    V1BETA1,
    AUTO_MODE;

    static Optional<Era> of(Document document) {
        return switch (document.apiVersion() + " " + document.kind()) {
            case "karpenter.sh/v1alpha5 Provisioner", "karpenter.k8s.aws/v1alpha1 AWSNodeTemplate" ->
                Optional.of(V1ALPHA5);
            case "karpenter.sh/v1beta1 NodePool", "karpenter.k8s.aws/v1beta1 EC2NodeClass" -> Optional.of(V1BETA1);
            case "eks.amazonaws.com/v1 NodeClass" -> Optional.of(AUTO_MODE);
            default -> Optional.empty();
        };
    }
}
