package sh.tenon.infra.manifest.files;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import sh.tenon.infra.manifest.yaml.DidYouMean;
import sh.tenon.infra.manifest.yaml.Document;
import sh.tenon.infra.manifest.yaml.Finding;
import sh.tenon.infra.manifest.yaml.ManifestParser;
import sh.tenon.infra.manifest.yaml.ManifestSyntaxException;
import sh.tenon.infra.manifest.yaml.SourceMap;
import sh.tenon.infra.manifest.yaml.TextFile;
import sh.tenon.infra.manifest.yaml.TreeBuilder;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The objects of the files given with {@code -f}, with lists unpacked, and what kept others from being read. */
public final class Documents {
    private static final Pattern MANIFEST = Pattern.compile("(?i).*\\.(ya?ml|json)");

    private final List<Document> objects = new ArrayList<>();
    private final List<Finding> findings = new ArrayList<>();

    public static Documents read(List<String> sources, InputStream stdin) {
        var documents = new Documents();
        for (String source : new LinkedHashSet<>(sources)) {
            try {
                if (source.equals("-")) documents.add("<stdin>", stdin, true);
                else if (source.matches("https?:/.*"))
                    documents.refuse(source, "is an address; download it, and give the file or - for standard input");
                else if (!source.isEmpty() && Files.isDirectory(Path.of(source)))
                    documents.addDirectory(Path.of(source));
                else documents.addFile(Path.of(source), true);
            } catch (IOException | UncheckedIOException | InvalidPathException e) {
                documents.refuse(source, "cannot be read: " + e.getMessage());
            }
        }
        return documents;
    }

    static Documents parse(String name, String text) {
        var documents = new Documents();
        documents.add(new SourceMap(name), text, true);
        return documents;
    }

    public List<Document> objects() {
        return objects;
    }

    public List<Finding> findings() {
        return findings;
    }

    private void addDirectory(Path directory) throws IOException {
        List<Path> files;
        try (Stream<Path> all = Files.walk(directory, FileVisitOption.FOLLOW_LINKS)) {
            files = all.filter(file ->
                            MANIFEST.matcher(file.toString()).matches() && !isHidden(directory.relativize(file)))
                    .filter(Files::isRegularFile)
                    .sorted()
                    .toList();
        }
        Optional<Path> source =
                files.stream().filter(file -> renderCommand(file).isPresent()).findFirst();
        if (source.isPresent()) {
            addFile(source.get(), false);
            return;
        }
        if (files.isEmpty()) refuse(directory.toString(), "holds no .yaml, .yml or .json file; check the path");
        files.forEach(file -> addFile(file, false));
    }

    private static boolean isHidden(Path path) {
        return IntStream.range(0, path.getNameCount())
                .anyMatch(at -> path.getName(at).toString().startsWith("."));
    }

    /** The files beside a chart's or a kustomization's own are templates and patches, which do not mean what they say until they are rendered. */
    private static Optional<String> renderCommand(Path file) {
        Path folder = requireNonNullElse(file.getParent(), Path.of("."));
        String advice = switch (String.valueOf(file.getFileName())) {
            case "Chart.yaml" -> "is part of a Helm chart; render that, as in: helm template %s | tenon validate -f -";
            case "kustomization.yaml", "kustomization.yml" ->
                "is part of a Kustomize directory; render that, as in: kubectl kustomize %s | tenon validate -f -";
            default -> null;
        };
        return Optional.ofNullable(advice).map(text -> text.replace("%s", folder.toString()));
    }

    private void addFile(Path file, boolean named) {
        Optional<String> render = renderCommand(file);
        if (render.isPresent()) {
            refuse(file.toString(), render.get());
            return;
        }
        try (InputStream in = Files.newInputStream(file)) {
            add(file.toString(), in, named);
        } catch (NoSuchFileException e) {
            refuse(file.toString(), "no such file or directory; check the path");
        } catch (AccessDeniedException e) {
            refuse(file.toString(), "may not be read; check its permissions");
        } catch (IOException e) {
            refuse(file.toString(), "cannot be read: " + e.getMessage());
        }
    }

    private void add(String name, InputStream in, boolean named) throws IOException {
        var source = new SourceMap(name);
        try {
            add(source, TextFile.read(in), named);
        } catch (ManifestSyntaxException e) {
            findings.add(e.in(source));
        }
    }

    private void add(SourceMap source, String text, boolean named) {
        TreeBuilder tree = ManifestParser.parse(source, text);
        findings.addAll(tree.findings());
        tree.documents().forEach(document -> unpack(document, named));
    }

    /** A directory may hold other YAML, such as a chart's values; a file that was named must hold objects. */
    private void unpack(Document document, boolean named) {
        JsonNode json = document.json();
        JsonNode items = json.isArray() ? json : document.kind().endsWith("List") ? json.path("items") : null;
        if (items != null && (items.isArray() || document.kind().equals("List"))) {
            if (items.isObject())
                findings.add(Finding.error(
                        document.source().name(),
                        document.line(),
                        "items must be a list, whose entries each start with \"- \""));
            for (int at = 0; items.isArray() && at < items.size(); at++) {
                // The items of a typed list, as the API server sends it, leave out their kind.
                if (items.path(at) instanceof ObjectNode item
                        && !item.has("kind")
                        && document.kind().length() > "List".length()) {
                    item.put("apiVersion", document.apiVersion())
                            .put("kind", document.kind().replaceFirst("List$", ""));
                }
                if (!items.path(at).isNull())
                    unpack(new Document(document.source(), document.source().lineOf(items, at), items.path(at)), named);
            }
        } else if (!document.kind().isEmpty() && !document.apiVersion().isEmpty()) {
            objects.add(document);
        } else if (!json.isObject() || !json.isEmpty()) {
            String missing = document.kind().isEmpty() ? "kind" : "apiVersion";
            boolean meant = named || json.has("spec") || json.has("metadata");
            String hint = DidYouMean.nearest(missing, json.propertyNames())
                    .map(typed -> "; correct " + typed)
                    .orElse("; add it, or leave this file out");
            findings.add(new Finding(
                    meant ? Finding.Severity.ERROR : Finding.Severity.WARNING,
                    document.source().name(),
                    document.line(),
                    "",
                    missing,
                    "is missing, so this is no Kubernetes object" + (meant ? hint : ", and is skipped")));
        }
    }

    private void refuse(String file, String message) {
        findings.add(Finding.error(file, 0, message));
    }
}
