package sh.tenon.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses TENON = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("sh.tenon");

    @ParameterizedTest
    @CsvSource({
        "core, events infra functions lab cli",
        "events, core infra functions lab cli",
        "infra, functions lab cli",
        "functions, lab cli",
        "lab, cli"
    })
    void aModuleKnowsNothingOfThoseAboveIt(String module, String above) {
        String[] packages = Stream.of(above.split(" "))
                .map(name -> "sh.tenon." + name + "..")
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage("sh.tenon." + module + "..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(packages)
                .check(TENON);
    }

    @Test
    void theCoreNeedsOnlyTheJdkAndPureLibraries() {
        classes()
                .that()
                .resideInAPackage("sh.tenon.core..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "sh.tenon.core..",
                        "java..",
                        "javax.annotation.processing..",
                        "org.jspecify..",
                        "io.soabase.recordbuilder..",
                        "com.cronutils..")
                .check(TENON);
    }

    @Test
    void theCoreTouchesNoFileNetworkOrClock() {
        noClasses()
                .that()
                .resideInAPackage("sh.tenon.core..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.nio.file..", "java.net..")
                .orShould()
                .callMethod(Instant.class, "now")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(TENON);
    }

    @Test
    void thePackagesOfTheCoreFormNoCycle() {
        slices().matching("sh.tenon.core.(*)..").should().beFreeOfCycles().check(TENON);
    }
}
