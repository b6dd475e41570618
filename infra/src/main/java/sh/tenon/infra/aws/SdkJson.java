package sh.tenon.infra.aws;

import java.util.List;
import java.util.function.Predicate;
import software.amazon.awssdk.core.SdkField;
import software.amazon.awssdk.core.SdkPojo;
import software.amazon.awssdk.core.util.SdkAutoConstructList;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The SDK's EC2 objects as the JSON that the AWS CLI prints and takes. */
public final class SdkJson {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    private SdkJson() {}

    public static ObjectNode of(SdkPojo object) {
        return of(object, name -> true);
    }

    /** With only the fields, at any depth, whose names pass. */
    public static ObjectNode of(SdkPojo object, Predicate<String> kept) {
        ObjectNode json = NODES.objectNode();
        for (SdkField<?> field : object.sdkFields()) {
            // The SDK would make up a client token on being asked for one.
            if (!kept.test(field.memberName()) || field.memberName().equals("ClientToken")) continue;
            Object value = field.getValueOrDefault(object);
            if (value != null && !(value instanceof SdkAutoConstructList))
                json.set(field.memberName(), node(value, kept));
        }
        return json;
    }

    private static JsonNode node(Object value, Predicate<String> kept) {
        if (value instanceof SdkPojo object) return of(object, kept);
        if (value instanceof List<?> list)
            return NODES.arrayNode()
                    .addAll(list.stream().map(item -> node(item, kept)).toList());
        if (value instanceof Boolean flag) return NODES.booleanNode(flag);
        if (value instanceof Double || value instanceof Float) return NODES.numberNode(((Number) value).doubleValue());
        if (value instanceof Number whole) return NODES.numberNode(whole.longValue());
        return NODES.stringNode(value.toString());
    }
}
