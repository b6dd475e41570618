package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.MissingParameterException;
import picocli.CommandLine.ParameterException;
import sh.tenon.cli.output.Terminal;
import sh.tenon.testkit.Manual;

/** What can be checked of the manual's commands without running them. {@code ManualIT} runs its shell blocks. */
class ManualCommandsTest {
    /** The arguments of a call in a line of shell, up to a pipe, a redirection, a comment or a note beside it. */
    private static final String CALL = "(?m)(?:^ *(?:\\$ )?|\\| |[$<]\\()(?:\\./)?tenon ((?:(?! [|>#] |  )[^)\\n])+)";

    @Test
    void everyCommandLineInABlockOrInTheHelpParses() {
        List<String> inBlocks = fromEachPage(page -> Stream.concat(
                        Manual.blocks(page, "sh|console").stream(),
                        Manual.text(page).lines().filter(line -> line.startsWith("    ")))
                .flatMap(shell -> found(CALL, shell)));
        List<String> inHelp = commands(parser())
                .flatMap(command ->
                        Stream.of(command.getCommandSpec().usageMessage().footer()))
                .flatMap(line -> found(CALL, line))
                .filter(line -> !line.endsWith("..."))
                .toList();

        assertThat(inBlocks).contains("lab up", "convert -f -", "audit --follow -o json");
        assertThat(inHelp).contains("doctor");
        assertThat(inBlocks).allSatisfy(line -> assertThat(errors(line)).isEmpty());
        assertThat(inHelp).allSatisfy(line -> assertThat(errors(line)).isEmpty());
    }

    @Test
    void everyCommandNamedInTheProseExistsWithItsFlags() {
        List<String> named = fromEachPage(page -> found("`(?:\\./)?tenon ([^`|>]+)", Manual.text(page)));

        assertThat(named)
                .contains("doctor")
                .allSatisfy(line -> assertThat(errors(line)).allMatch(MissingParameterException.class::isInstance));
        assertThat(List.of("docter", "doctor --fix", "explain --all", "status -o xml"))
                .as("the check can fail")
                .noneMatch(line -> errors(line).stream().allMatch(MissingParameterException.class::isInstance));
    }

    @Test
    void everyWholePoolAndClassIsValid() {
        List<String> manifests = fromEachPage(page -> Manual.blocks(page, "yaml").stream()).stream()
                .filter(yaml -> yaml.startsWith("apiVersion: karpenter."))
                .toList();

        assertThat(manifests)
                .isNotEmpty()
                .allSatisfy(yaml -> Run.withInput(yaml, "validate", "-f", "-").exits(0));
    }

    @Test
    void everyTestThatAMavenCommandNamesExists() throws IOException {
        Set<String> classes;
        try (Stream<Path> files = Files.find(
                Manual.HOME, 12, (file, attributes) -> file.toString().matches(".*/src/test/java/.*\\.java"))) {
            classes = files.map(file -> file.getFileName().toString().replace(".java", ""))
                    .collect(Collectors.toSet());
        }
        List<String> named = fromEachPage(page -> found("-D(?:it\\.)?test='?([\\w,#*+]+)", Manual.text(page))
                .flatMap(list -> Stream.of(list.split(",")))
                .map(name -> name.replaceFirst("#.*", ""))
                .filter(name -> !name.equals("None") && !Manual.text(page).contains("class " + name)));

        assertThat(named).isNotEmpty().isSubsetOf(classes);
    }

    /** A word in capitals stands for a value. */
    private static List<Exception> errors(String line) {
        String[] arguments = line.replace("COMMAND", "plan")
                .replaceAll("(?<=-version )[A-Z]+", "1.34")
                .replaceAll("(?<= )[A-Z][A-Z_]*(?= |$)", "1")
                .transform(text -> found("('[^']*'|\\S+)", text))
                .map(word -> word.replaceAll("['\"]", ""))
                .toArray(String[]::new);
        CommandLine parser = parser();
        commands(parser).forEach(command -> command.getCommandSpec().parser().collectErrors(true));
        try {
            return parser.parseArgs(arguments).asCommandLineList().stream()
                    .flatMap(command -> command.getParseResult().errors().stream())
                    .toList();
        } catch (ParameterException e) {
            return List.of(e);
        }
    }

    private static CommandLine parser() {
        var nowhere = new PrintWriter(Writer.nullWriter());
        return new Tenon(new Terminal(InputStream.nullInputStream(), nowhere, nowhere, Map.of(), false)).commandLine();
    }

    private static Stream<CommandLine> commands(CommandLine top) {
        return Stream.concat(
                Stream.of(top), top.getSubcommands().values().stream().flatMap(ManualCommandsTest::commands));
    }

    private static List<String> fromEachPage(Function<String, Stream<String>> finder) {
        return Manual.pages().stream().flatMap(finder).distinct().toList();
    }

    private static Stream<String> found(String pattern, String text) {
        return Pattern.compile(pattern).matcher(text).results().map(match -> match.group(1));
    }
}
