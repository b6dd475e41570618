package sh.tenon.infra.ec2;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import sh.tenon.core.Keys;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.Tag;

/** Whose resources these are, and the tags that say so. */
record Ownership(String stack, String cluster) {
    Map<String, String> tags(String clusterId) {
        return Map.of(Keys.STACK_TAG, stack, Keys.CLUSTER_TAG, cluster, Keys.CLUSTER_ID_TAG, clusterId);
    }

    /** Matches those of every cluster that has had the name. A new list, which the caller may add to. */
    List<Filter> filters() {
        return new ArrayList<>(
                List.of(filter("tag:" + Keys.STACK_TAG, stack), filter("tag:" + Keys.CLUSTER_TAG, cluster)));
    }

    static Filter filter(String name, String... values) {
        return Filter.builder().name(name).values(values).build();
    }

    /** In order, so that a repeated request is the same to the letter. */
    static List<Tag> toEc2(Map<String, String> tags) {
        return new TreeMap<>(tags)
                .entrySet().stream()
                        .map(tag -> Tag.builder()
                                .key(tag.getKey())
                                .value(tag.getValue())
                                .build())
                        .toList();
    }

    static Map<String, String> fromEc2(List<Tag> tags) {
        var map = new TreeMap<String, String>();
        tags.forEach(tag -> map.put(tag.key(), requireNonNullElse(tag.value(), "")));
        return map;
    }
}
