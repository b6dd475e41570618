package sh.tenon.systemtest.cluster;

import sh.tenon.systemtest.lab.Samples;

/** What the tests of ProvisioningRequests share: a pool of nodes with one GPU, and a job of eight pods that each need one. */
final class GangJobs {
    static final String POOL = Samples.nodeClass("default") + """
            ---
            apiVersion: karpenter.sh/v1
            kind: NodePool
            metadata: {name: gpu}
            spec:
              template:
                spec:
                  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
                  requirements:
                    - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                    - {key: node.kubernetes.io/instance-type, operator: In, values: [%s]}
            """;

    static final String POD_SPEC = """
            {restartPolicy: Never, containers: [{name: train, image: train, resources: {requests: {cpu: "2"}, limits: {nvidia.com/gpu: 1}}}]}""";

    private GangJobs() {}
}
