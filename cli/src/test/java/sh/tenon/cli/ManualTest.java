package sh.tenon.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;
import sh.tenon.cli.output.AuditEntry;
import sh.tenon.testkit.Manual;

/** What the command offers is kept for good, so it changes only together with the manual. */
class ManualTest {

    private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]+))?\\)");

    @Test
    void namesEveryFlag() throws IOException {
        var manual = new StringBuilder();
        for (Path page : pages()) manual.append(Files.readString(page));
        var commands = Stream.of(
                        Tenon.class.getAnnotation(CommandLine.Command.class).subcommands())
                .map(CommandLine::new);
        assertThat(commands.flatMap(ManualTest::flags).distinct())
                .hasSizeGreaterThan(30)
                .allSatisfy(flag -> assertThat(Pattern.compile("--(no-)?" + flag.substring(2) + "(?![\\w-])")
                                .matcher(manual)
                                .find())
                        .as(flag)
                        .isTrue());
    }

    @ParameterizedTest
    @CsvSource({
        "status, sh.tenon.core.explain.Overview",
        "top, sh.tenon.cli.top.TopView",
        "claims, sh.tenon.cli.command.ClaimsCommand$Result",
        "explain, sh.tenon.cli.command.ExplainCommand$Answer",
        "audit, sh.tenon.cli.output.AuditEntry",
        "cost, sh.tenon.cli.command.CostCommand$Result",
        "doctor, sh.tenon.cli.command.DoctorCommand$Report",
        "smoke, sh.tenon.cli.command.SmokeCommand$Result",
        "connect, sh.tenon.ops.connect.Connector$Connected",
        "disconnect, sh.tenon.cli.command.DisconnectCommand$Result",
        "adopt, sh.tenon.cli.command.AdoptCommand$Result"
    })
    void listsExactlyTheFieldsOf(String command, Class<?> result) throws IOException {
        String row = Files.readAllLines(Manual.HOME.resolve("docs/commands.md")).stream()
                .dropWhile(line -> !line.equals("## JSON of the other commands"))
                .filter(line -> line.startsWith("| `" + command + "`"))
                .findFirst()
                .orElseThrow();
        assertThat(Pattern.compile("`(\\w+)(\\[])?`")
                        .matcher(row.split("\\|")[2])
                        .results()
                        .map(field -> field.group(1)))
                .containsExactlyElementsOf(fields(result).toList());
    }

    @Test
    void linksOnlyToWhatIsThere() throws IOException {
        var softly = new SoftAssertions();
        for (Path page : pages()) {
            for (var link : LINK.matcher(Files.readString(page)).results().toList()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                boolean there = Files.exists(target)
                        && (link.group(2) == null || anchors(target).contains(link.group(2)));
                softly.assertThat(there).as("%s in %s", link.group(), page).isTrue();
            }
        }
        softly.assertAll();
    }

    private static List<Path> pages() {
        return Manual.pages().stream().map(Manual.HOME::resolve).toList();
    }

    private static List<String> anchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(line -> line.replaceAll("[^\\w -]", "")
                        .strip()
                        .replace(' ', '-')
                        .toLowerCase(Locale.ROOT))
                .toList();
    }

    private static Stream<String> flags(CommandLine command) {
        return Stream.concat(
                command.getCommandSpec().options().stream().map(CommandLine.Model.OptionSpec::longestName),
                command.getSubcommands().values().stream().flatMap(ManualTest::flags));
    }

    /** Depth first. An audit record has a row of its own. */
    private static Stream<String> fields(Class<?> result) {
        return Stream.of(result.getRecordComponents())
                .flatMap(field -> Stream.concat(Stream.of(field.getName()), inside(field.getGenericType())));
    }

    private static Stream<String> inside(Type type) {
        if (type instanceof ParameterizedType list) return inside(list.getActualTypeArguments()[0]);
        return type instanceof Class<?> nested && nested.isRecord() && nested != AuditEntry.class
                ? fields(nested)
                : Stream.empty();
    }
}
