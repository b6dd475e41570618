package sh.tenon.infra.manifest.convert;

import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import sh.tenon.core.port.KarpenterResources;
import sh.tenon.infra.manifest.files.Documents;
import sh.tenon.infra.manifest.files.ObjectIndex;
import sh.tenon.infra.manifest.karpenter.ClassSchema;
import sh.tenon.infra.manifest.karpenter.KarpenterResourceReader;
import sh.tenon.infra.manifest.karpenter.KubeletReader;
import sh.tenon.infra.manifest.karpenter.PoolReader;
import sh.tenon.infra.manifest.karpenter.PoolSchema;
import sh.tenon.infra.manifest.karpenter.SourceApiVersion;
import sh.tenon.infra.manifest.yaml.Document;
import sh.tenon.infra.manifest.yaml.FieldCursor;
import sh.tenon.infra.manifest.yaml.Finding;
import sh.tenon.infra.manifest.yaml.Placeholders;
import sh.tenon.infra.manifest.yaml.ValidationReport;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Older Karpenter objects and Auto Mode's as {@code v1} pools and classes. What comes out has passed the checks of
 * {@code validate}'s reader; objects that are {@code v1} already come out too, so that the result is a whole set.
 */
public final class Conversion {
    private final List<ValidationReport> reports = new ArrayList<>();
    private final List<ConvertedObject> classes = new ArrayList<>();
    private final List<Pool> pools = new ArrayList<>();
    private final Set<String> classNames = new HashSet<>();

    /** The objects are classes, then pools, and none if any finding is an error. */
    public record Result(List<ObjectNode> objects, List<Finding> findings) {}

    /** The kubelet's settings were the pool's, and are now the class's. */
    private record Pool(ConvertedObject converted, FieldCursor kubelet) {
        String className() {
            return FieldCursor.live(converted.at(NodePoolConverter.CLASS_NAME)).text("");
        }
    }

    private Conversion() {}

    /** Each source is a file, a directory, or {@code -} for {@code stdin}. */
    public static Result of(List<String> sources, InputStream stdin) {
        return new Conversion().convert(Documents.read(sources, stdin));
    }

    private Result convert(Documents documents) {
        documents.objects().stream()
                .filter(document -> Set.of("AWSNodeTemplate", "NodeClass", KarpenterResources.CLASS)
                        .contains(document.kind()))
                .forEach(document -> classNames.add(document.name()));
        documents.objects().forEach(this::add);
        moveKubelets();
        var findings = new ArrayList<>(documents.findings());
        reports.forEach(report -> findings.addAll(report.findings()));
        var objects = new ArrayList<ObjectNode>();
        var names = new HashMap<String, Document>();
        for (ConvertedObject converted : Stream.concat(
                        classes.stream(), pools.stream().map(Pool::converted))
                .toList()) {
            Document made = converted.document();
            Document earlier = names.putIfAbsent(made.title(), made);
            if (earlier != null && earlier.json().equals(made.json())) continue;
            FieldCursor object = made.open();
            if (earlier != null)
                object.get("metadata")
                        .get("name")
                        .error("is also the name of what " + earlier.place() + " converts to; rename one of them");
            boolean pool = made.kind().equals(KarpenterResources.POOL);
            KarpenterResourceReader.sort(pool ? List.of(object) : List.of(), pool ? List.of() : List.of(object));
            object.report().findings().stream()
                    .filter(finding -> finding.isError() && !finding.message().contains(Placeholders.UNEXPANDED))
                    .forEach(findings::add);
            objects.add(converted.finished(pool ? PoolSchema.SPEC : ClassSchema.SPEC));
        }
        return new Result(Finding.anyError(findings) ? List.of() : objects, Finding.inOrder(findings));
    }

    private void add(Document document) {
        FieldCursor old = document.open();
        reports.add(old.report());
        SourceApiVersion apiVersion = SourceApiVersion.of(document).orElse(null);
        if (apiVersion == null) {
            addCurrent(document, old);
        } else if (document.kind().equals("Provisioner")) {
            pools.add(new Pool(
                    NodePoolConverter.provisioner(document, old, classOf(document, old)),
                    old.get("spec").get("kubeletConfiguration")));
        } else if (document.kind().equals(KarpenterResources.POOL)) {
            pools.add(new Pool(
                    NodePoolConverter.beta(document, old),
                    old.get("spec").get("template").get("spec").get("kubelet")));
        } else {
            classes.add(
                    switch (apiVersion) {
                        case V1ALPHA5 ->
                            NodeClassConverter.nodeTemplate(
                                    ConvertedObject.like(document, old, ClassSchema.GROUP, KarpenterResources.CLASS),
                                    old.get("spec"));
                        case V1BETA1 -> NodeClassConverter.beta(document, old);
                        case AUTO_MODE -> NodeClassConverter.autoMode(document, old);
                    });
        }
    }

    private void addCurrent(Document document, FieldCursor old) {
        boolean pool = document.kind().equals(KarpenterResources.POOL);
        FieldCursor none = old.holding(JsonNodeFactory.instance.missingNode());
        if (!ObjectIndex.isDefinition(document, old)) {
            old.get("kind").warn("is neither a pool nor a class, and is left out of the result");
        } else if (pool && PoolReader.classRef(old).get("group").text("").equals(NodePoolConverter.AUTO_MODE_GROUP)) {
            pools.add(new Pool(NodePoolConverter.autoMode(document, old), none));
        } else {
            ConvertedObject same = ConvertedObject.like(document, old, document.group(), document.kind());
            old.get("spec").entries().forEach((name, field) -> same.moveInto(field, "spec", name));
            if (pool) pools.add(new Pool(same, none));
            else classes.add(same);
        }
    }

    /** An inline provider becomes a class that is named after its Provisioner. */
    private String classOf(Document document, FieldCursor provisioner) {
        FieldCursor inline = provisioner.get("spec").get("provider");
        FieldCursor reference = provisioner.get("spec").get("providerRef");
        if (inline.isSet() && reference.isSet())
            reference.error("cannot be set together with provider; remove one of them");
        if (!inline.isSet()) {
            if (!reference.get("name").hasContent())
                reference.get("name").error("is required; name an AWSNodeTemplate, or give an inline provider");
            return reference.get("name").text(document.name());
        }
        String name = freeClassName(document.name());
        classes.add(NodeClassConverter.nodeTemplate(
                new ConvertedObject(document, ClassSchema.GROUP, KarpenterResources.CLASS, name), inline));
        return name;
    }

    /** Pools that share a class and agree on the kubelet go on sharing it. Otherwise each with settings gets a copy. */
    private void moveKubelets() {
        Map<String, List<Pool>> byClass =
                pools.stream().collect(Collectors.groupingBy(Pool::className, TreeMap::new, Collectors.toList()));
        byClass.forEach((className, users) -> {
            Optional<ConvertedObject> shared = classes.stream()
                    .filter(converted -> converted.name().equals(className))
                    .findFirst();
            boolean agreed =
                    users.stream().map(user -> user.kubelet().json()).distinct().count() == 1;
            for (Pool user : users) {
                if (!user.kubelet().hasContent()) continue;
                if (shared.isEmpty()) {
                    user.kubelet()
                            .warn("cannot be carried over: it now belongs in the class " + className
                                    + ", which is not among the files; add that file, and convert again");
                } else if (agreed) {
                    moveKubelet(user.kubelet(), shared.get());
                } else {
                    ConvertedObject own = shared.get()
                            .renamed(freeClassName(
                                    className + "-" + user.converted().name()));
                    moveKubelet(user.kubelet(), own);
                    classes.add(own);
                    user.converted().put(NodePoolConverter.CLASS_NAME, own.name());
                    user.kubelet()
                            .warn("differs among the pools of the class " + className
                                    + ", so this pool gets a copy of it, " + own.name());
                }
            }
        });
    }

    /** The settings are checked here, where their lines are, because the class may come from another file. */
    private static void moveKubelet(FieldCursor kubelet, ConvertedObject nodeClass) {
        if (!kubelet.get("containerRuntime").text("containerd").equals("containerd")) {
            kubelet.get("containerRuntime").warn("cannot be carried over: nodes run containerd");
        }
        // A placeholder is carried over as it is, and so is not judged.
        FieldCursor literal = kubelet.holding(withoutPlaceholders(kubelet.json()));
        ClassSchema.KUBELET.check(literal, ClassSchema::home);
        KubeletReader.read(literal);
        if (kubelet.report().failed()) return;
        ObjectNode settings = ((ObjectNode) kubelet.json()).deepCopy();
        settings.remove("containerRuntime");
        if (!settings.isEmpty()) nodeClass.put("spec.kubelet", settings);
    }

    private String freeClassName(String wanted) {
        String name = wanted;
        for (int suffix = 2; !classNames.add(name); suffix++) name = wanted + "-" + suffix;
        return name;
    }

    private static JsonNode withoutPlaceholders(JsonNode json) {
        if (!json.isObject()) return json;
        ObjectNode literal = JsonNodeFactory.instance.objectNode();
        json.properties().stream()
                .filter(field -> field.getValue().isObject()
                        || Placeholders.in(field.getValue().toString()).isEmpty())
                .forEach(field -> literal.set(field.getKey(), withoutPlaceholders(field.getValue())));
        return literal;
    }
}
