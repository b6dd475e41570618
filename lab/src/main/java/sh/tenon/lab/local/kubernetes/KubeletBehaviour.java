package sh.tenon.lab.local.kubernetes;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** How a cluster's fake nodes boot and run pods. A change applies to whatever happens from then on. */
public final class KubeletBehaviour {
    public static final Duration DEFAULT_BOOT_TIME = Duration.ofSeconds(1);

    /** From launch to registration. Boot times are spread evenly from this to {@link #maxBootTime}. */
    public volatile Duration minBootTime = DEFAULT_BOOT_TIME;

    public volatile Duration maxBootTime = DEFAULT_BOOT_TIME;

    /** From a node turning Ready until its GPUs and other devices show in its capacity. */
    public volatile Duration deviceDelay = Duration.ZERO;

    /** The extended resources that device plugins add to every node, beside its GPUs. */
    public final Map<String, String> devicePlugins = new ConcurrentHashMap<>();

    /** How long a pod takes to stop, within its grace period. */
    public volatile Duration stopTime = Duration.ZERO;

    /** False makes instances run without ever registering. */
    public volatile boolean joining = true;

    /** Startup taints by key. Each is removed from every node that has a network, once a pod with this name prefix runs. */
    public final Map<String, String> taintRemovers = new ConcurrentHashMap<>();

    public void bootTimes(Duration min, Duration max) {
        minBootTime = min;
        maxBootTime = max;
    }
}
