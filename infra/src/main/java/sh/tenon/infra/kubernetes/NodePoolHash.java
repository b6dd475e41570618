package sh.tenon.infra.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import sh.tenon.core.cluster.Taint;
import sh.tenon.core.pool.NodeTemplate;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.karpenter.ClassSchema;

/**
 * The value of the annotation {@code karpenter.sh/nodepool-hash}, which tools compare between a pool and its NodeClaims. It is the number that Karpenter
 * would write: a 64-bit FNV-1 hash over the names and values of the template's Go structs, with empty fields left out and lists taken as sets.
 */
final class NodePoolHash {
    static final String KEY = "karpenter.sh/nodepool-hash";
    static final String VERSION = "v3";

    private NodePoolHash() {}

    static String of(NodeTemplate template) {
        long classRef = new Struct("NodeClassReference")
                .text("Kind", KarpenterResources.CLASS)
                .text("Name", template.nodeClass())
                .text("Group", ClassSchema.GROUP)
                .hash;
        var spec = new Struct("NodeClaimTemplateSpec")
                .taints("Taints", template.taints())
                .taints("StartupTaints", template.startupTaints())
                .field("NodeClassRef", classRef);
        Duration grace = template.terminationGracePeriod();
        if (grace != null)
            spec.field(
                    "TerminationGracePeriod",
                    grace.isZero() ? new Struct("Duration").hash : duration("Duration", grace));
        if (template.expireAfter() != null)
            spec.field("ExpireAfter", duration("NillableDuration", template.expireAfter()));
        var whole = new Struct("NodeClaimTemplate");
        if (!template.labels().isEmpty() || !template.annotations().isEmpty())
            whole.field(
                    "ObjectMeta",
                    new Struct("ObjectMeta")
                            .map("Labels", template.labels())
                            .map("Annotations", template.annotations())
                            .hash);
        return Long.toUnsignedString(whole.field("Spec", spec.hash).hash);
    }

    /** Each field is folded in as it is added, so the order is that of the Go struct. */
    private static final class Struct {
        private long hash;

        Struct(String type) {
            hash = hash(type);
        }

        Struct field(String name, long value) {
            hash = hash(hash ^ hash(hash(name), value));
            return this;
        }

        Struct text(String name, String value) {
            return value.isEmpty() ? this : field(name, hash(value));
        }

        Struct map(String name, Map<String, String> entries) {
            return entries.isEmpty()
                    ? this
                    : field(
                            name,
                            hash(entries.entrySet().stream()
                                    .mapToLong(entry -> hash(hash(entry.getKey()), hash(entry.getValue())))
                                    .reduce(0, (a, b) -> a ^ b)));
        }

        Struct taints(String name, List<Taint> taints) {
            return taints.isEmpty()
                    ? this
                    : field(
                            name,
                            taints.stream()
                                    .mapToLong(taint -> new Struct("Taint")
                                            .text("Key", taint.key())
                                            .text("Value", taint.value())
                                            .text("Effect", taint.effect().spelling())
                                            .hash)
                                    .reduce(0, (a, b) -> a ^ b));
        }
    }

    private static long duration(String type, Duration value) {
        return new Struct(type).field("Duration", hash(value.toSeconds() * 1_000_000_000L)).hash;
    }

    private static long hash(long... numbers) {
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * numbers.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asLongBuffer().put(numbers);
        return fnv(bytes.array());
    }

    private static long hash(String text) {
        return fnv(text.getBytes(UTF_8));
    }

    private static long fnv(byte[] bytes) {
        long hash = 0xcbf29ce484222325L;
        for (byte each : bytes) hash = (hash * 0x100000001b3L) ^ (each & 0xff);
        return hash;
    }
}
