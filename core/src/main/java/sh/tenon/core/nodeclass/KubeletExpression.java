package sh.tenon.core.nodeclass;

import java.util.OptionalLong;

/**
 * A kubelet setting that is worked out for each instance type, such as {@code maxPods: "min(110, max_pods)"}. Two with the same text are equal, and {@code toString} gives that text.
 */
public interface KubeletExpression {
    String MAX_PODS = "maxPods";

    /** What an expression may know of an instance type. */
    record Variables(String instanceType, long vcpus, long memoryMib, long defaultEnis, long ipsPerEni, long maxPods) {}

    /** Empty if it fails for these values, as by dividing by zero, or gives a number below zero. */
    OptionalLong evaluate(Variables variables);
}
