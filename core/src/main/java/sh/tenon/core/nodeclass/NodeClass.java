package sh.tenon.core.nodeclass;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.Buildable;
import sh.tenon.core.cluster.PodNetwork;

/**
 * A valid {@code EC2NodeClass}.
 *
 * @param family as given, or from the alias
 * @param blockDevices empty for the family's defaults
 * @param launchTemplate the user's own, from {@code tenon.sh/launch-template}: a name or id, and optionally {@code :version}
 * @param minImageAge from {@code tenon.sh/min-ami-age}: how old a new AMI must be before nodes drift to it
 * @param podNetwork from {@code tenon.sh/pod-network}, or else from the CNI's DaemonSet
 * @param ignoredFields fields that were set and have no effect, in words, for the status
 */
@Buildable
public record NodeClass(
        String name,
        String uid,
        long generation,
        boolean deleting,
        AmiFamily family,
        List<SelectorTerm> amiTerms,
        List<SelectorTerm> subnetTerms,
        List<SelectorTerm> securityGroupTerms,
        List<SelectorTerm> reservationTerms,
        @Nullable SelectorTerm placementGroup,
        @Nullable String role,
        @Nullable String instanceProfile,
        Kubelet kubelet,
        List<BlockDevice> blockDevices,
        boolean raid0,
        MetadataOptions metadataOptions,
        List<NetworkInterface> networkInterfaces,
        @Nullable ConnectionTracking connectionTracking,
        @Nullable Boolean nestedVirtualization,
        PlainFields plain,
        Map<String, String> tags,
        @Nullable String userData,
        UserDataCapacity userDataCapacity,
        @Nullable String launchTemplate,
        Duration minImageAge,
        PodNetwork podNetwork,
        List<String> ignoredFields)
        implements NodeClassBuilder.With {

    /**
     * The fields of the spec that need no check beyond their schema, each under its name in the manifest. A component that
     * is added here is read by that name, and a change to it drifts nodes.
     */
    @Buildable
    public record PlainFields(
            @Nullable Boolean associatePublicIPAddress,
            @NoDrift @Nullable Integer ipPrefixCount,
            boolean detailedMonitoring,
            @Nullable String context,
            @Nullable EnclaveOptions enclaveOptions)
            implements NodeClassPlainFieldsBuilder.With {
        public static final PlainFields UNSET =
                NodeClassPlainFieldsBuilder.builder().build();

        public boolean enclaves() {
            return enclaveOptions != null && enclaveOptions.enabled();
        }

        /** The names of the fields that do not have their defaults. */
        Stream<String> set() {
            List<Map.Entry<String, Object>> defaults =
                    NodeClassPlainFieldsBuilder.stream(UNSET).toList();
            return NodeClassPlainFieldsBuilder.stream(this)
                    .filter(field -> !defaults.contains(field))
                    .map(Map.Entry::getKey);
        }
    }

    /** Marks a component of {@link PlainFields} that does not change what a running node is. */
    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.RECORD_COMPONENT)
    public @interface NoDrift {}

    public record MetadataOptions(
            boolean httpEndpoint, boolean httpProtocolIpv6, int hopLimit, boolean tokensRequired) {
        public static final MetadataOptions DEFAULT = new MetadataOptions(true, false, 1, true);
    }

    public record EnclaveOptions(boolean enabled) {}

    public record NetworkInterface(int networkCardIndex, int deviceIndex, boolean efaOnly) {}

    /** Timeouts in seconds. */
    public record ConnectionTracking(
            @Nullable Integer tcpEstablished,
            @Nullable Integer udpStream,
            @Nullable Integer udp) {}

    public static NodeClassBuilder builder(String name, AmiFamily family) {
        return NodeClassBuilder.builder()
                .name(name)
                .uid(name)
                .family(family)
                .kubelet(Kubelet.DEFAULT)
                .userDataCapacity(UserDataCapacity.NONE)
                .plain(PlainFields.UNSET)
                .metadataOptions(MetadataOptions.DEFAULT)
                .minImageAge(Duration.ZERO)
                .podNetwork(PodNetwork.UNKNOWN);
    }
}
