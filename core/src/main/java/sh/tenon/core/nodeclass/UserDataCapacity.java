package sh.tenon.core.nodeclass;

import sh.tenon.core.resource.Resources;

/**
 * What a class's user data says that its nodes will report.
 *
 * @param hugePages bytes, by names such as {@code hugepages-2Mi}
 * @param gpuReplicas how many pods may share each NVIDIA GPU; 1 if they are not shared
 * @param gpuResource the name under which pods ask for one share
 */
public record UserDataCapacity(Resources hugePages, int gpuReplicas, String gpuResource) {
    public static final UserDataCapacity NONE = new UserDataCapacity(Resources.NONE, 1, Resources.NVIDIA_GPU);

    public boolean declares(String resource) {
        return hugePages.get(resource) > 0 || (gpuReplicas > 1 && resource.equals(gpuResource));
    }
}
