package sh.tenon.cli;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.ReferencedClassObject;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.lang.reflect.RecordComponent;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import sh.tenon.core.nodeclass.BlockDevice;
import sh.tenon.core.nodeclass.DriftHashes;
import sh.tenon.core.nodeclass.Kubelet;
import sh.tenon.core.nodeclass.NodeClass;
import sh.tenon.core.pass.ReconcileContext;
import sh.tenon.core.pass.StateWriter;
import sh.tenon.core.port.CloudProvider;
import sh.tenon.core.port.Cluster;
import sh.tenon.core.port.Connection;
import sh.tenon.core.port.Requeuer;
import sh.tenon.core.port.Store;
import sh.tenon.core.provisioning.ProvisioningPlanner;
import sh.tenon.core.state.StoredItem;

class ArchitectureTest {
    private static final JavaClasses TENON = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("sh.tenon");

    @ParameterizedTest
    @CsvSource({
        "core, events infra functions ops lab cli",
        "events, core infra functions ops lab cli",
        "infra, functions ops lab cli",
        "functions, ops lab cli",
        "ops, functions lab cli",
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
    void planningCannotReachAPort() {
        noClasses()
                .that(resideInAnyPackage(
                                "..core.scheduling..",
                                "..core.kubescheduler..",
                                "..core.provisioning.reservation..",
                                "..core.disruption.policy..",
                                "..core.disruption.simulation..",
                                "..core.disruption.method..",
                                "..core.lifecycle.health..",
                                "..core.explain..")
                        .or(belongToAnyOf(ProvisioningPlanner.class)))
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(
                        ReconcileContext.class,
                        StateWriter.class,
                        Connection.class,
                        Cluster.class,
                        Store.class,
                        Requeuer.class)
                .orShould()
                .callMethodWhere(target(owner(equivalentTo(CloudProvider.class))))
                .check(TENON);
    }

    /** Each checks the other, which is worth nothing if they share a mistake. */
    @Test
    void thePackerAndTheModelOfKubeSchedulerShareOnlyValueTypes() {
        noClasses()
                .that()
                .resideInAPackage("..core.scheduling..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..core.kubescheduler..")
                .check(TENON);
        noClasses()
                .that()
                .resideInAPackage("..core.kubescheduler..")
                .should()
                .dependOnClassesThat(resideInAnyPackage("..core.scheduling..")
                        .and(resideOutsideOfPackage("..core.scheduling.model")))
                .check(TENON);
    }

    @Test
    void everyStoredItemHasANameInTheTable() {
        assertThat(TENON.get("sh.tenon.infra.dynamo.ItemRows").getReferencedClassObjects().stream()
                        .map(ReferencedClassObject::getValue))
                .containsAll(TENON.get(StoredItem.class).getAllSubclasses());
    }

    @Test
    void noPackageHasMoreThan25Files() {
        assertThat(TENON.stream()
                        .filter(type ->
                                type.isTopLevelClass() && !type.getName().endsWith("Builder"))
                        .collect(Collectors.groupingBy(JavaClass::getPackageName, Collectors.counting())))
                .allSatisfy((name, files) -> assertThat(files).as(name).isLessThanOrEqualTo(25));
    }

    @ParameterizedTest
    @ValueSource(strings = {"core", "events", "infra", "functions", "ops", "lab", "cli"})
    void thePackagesOfAModuleFormNoCycle(String module) {
        slices().matching("sh.tenon.(**)")
                .that(describe("in " + module, slice -> slice.getNamePart(1).startsWith(module)))
                .should()
                .beFreeOfCycles()
                .check(TENON);
    }

    /** A new field of a class must drift its nodes, unless somebody has decided here that it does not. */
    @ParameterizedTest
    @ValueSource(
            classes = {
                NodeClass.class,
                Kubelet.class,
                BlockDevice.class,
                NodeClass.MetadataOptions.class,
                NodeClass.NetworkInterface.class,
                NodeClass.ConnectionTracking.class
            })
    void everyFieldOfAClassIsHashedForDriftOrExempt(Class<?> type) {
        List<String> exempt = type != NodeClass.class
                ? List.of()
                : List.of(
                        // Not part of the spec.
                        "name",
                        "uid",
                        "generation",
                        "deleting",
                        "ignoredFields",
                        // What a selector finds is compared with the instance itself.
                        "amiTerms",
                        "subnetTerms",
                        "securityGroupTerms",
                        "reservationTerms",
                        "placementGroup",
                        // It follows from the user data.
                        "userDataCapacity",
                        // It is the cluster's, and a change of it must not replace every node.
                        "podNetwork",
                        // It does not change what a running node is.
                        "minImageAge");
        List<String> hashed = TENON.get(DriftHashes.class).getMethodCallsFromSelf().stream()
                .filter(call -> call.getTargetOwner().isEquivalentTo(type))
                .map(call -> call.getName())
                .toList();
        assertThat(type.getRecordComponents())
                .extracting(RecordComponent::getName)
                .filteredOn(field -> !hashed.contains(field))
                .containsExactlyInAnyOrderElementsOf(exempt);
    }
}
