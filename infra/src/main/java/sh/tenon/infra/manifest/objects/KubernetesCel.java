package sh.tenon.infra.manifest.objects;

import dev.cel.bundle.Cel;
import dev.cel.bundle.CelBuilder;
import dev.cel.bundle.CelFactory;
import dev.cel.common.CelFunctionDecl;
import dev.cel.common.CelOptions;
import dev.cel.common.CelOverloadDecl;
import dev.cel.common.types.CelType;
import dev.cel.common.types.MapType;
import dev.cel.common.types.SimpleType;
import dev.cel.extensions.CelExtensions;
import dev.cel.extensions.CelOptionalLibrary;
import dev.cel.parser.CelStandardMacro;
import dev.cel.runtime.CelFunctionBinding;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import sh.tenon.core.resource.Quantity;

/** CEL as device selectors have it: with bindings, optionals, strings and sets, and Kubernetes' quantities and versions. */
final class KubernetesCel {
    private static final Pattern SEMVER =
            Pattern.compile("(\\d{1,18})\\.(\\d{1,18})\\.(\\d{1,18})(?:-([\\w.-]+))?(?:\\+[\\w.-]+)?");
    static final Cel CEL = environment();

    /** A quantity, without trailing zeros, so that equal amounts are equal. */
    private record Amount(BigDecimal value) {
        Amount {
            value = value.stripTrailingZeros();
        }
    }

    private record Version(long major, long minor, long patch, List<String> preRelease) {}

    private KubernetesCel() {}

    static Object quantity(String text) {
        return new Amount(Quantity.exactly(text));
    }

    static Object semver(String text) {
        Matcher match = SEMVER.matcher(text);
        if (!match.matches()) throw new IllegalArgumentException("\"%s\" is not a semantic version".formatted(text));
        return new Version(
                Long.parseLong(match.group(1)),
                Long.parseLong(match.group(2)),
                Long.parseLong(match.group(3)),
                match.group(4) == null ? List.of() : List.of(match.group(4).split("\\.", -1)));
    }

    private static long compare(Object left, Object right) {
        if (left instanceof Amount a && right instanceof Amount b)
            return a.value().compareTo(b.value());
        if (!(left instanceof Version a && right instanceof Version b))
            throw new IllegalArgumentException("only two quantities or two versions can be compared in this way");
        return Integer.signum(Comparator.comparingLong(Version::major)
                .thenComparingLong(Version::minor)
                .thenComparingLong(Version::patch)
                .thenComparing(version -> version.preRelease().isEmpty())
                .thenComparing(
                        version -> version.preRelease().toArray(String[]::new),
                        (x, y) -> Arrays.compare(x, y, KubernetesCel::compareIdentifiers))
                .compare(a, b));
    }

    /** Numbers come before words. */
    private static int compareIdentifiers(String a, String b) {
        boolean aNumber = a.matches("\\d+");
        boolean bNumber = b.matches("\\d+");
        if (aNumber != bNumber) return aNumber ? -1 : 1;
        return aNumber ? new BigInteger(a).compareTo(new BigInteger(b)) : a.compareTo(b);
    }

    private static BigDecimal amount(Object value) {
        return value instanceof Long number ? BigDecimal.valueOf(number) : ((Amount) value).value();
    }

    private static Cel environment() {
        CelOptions options = CelOptions.current()
                .enableHeterogeneousNumericComparisons(true)
                .comprehensionMaxIterations(10_000)
                .build();
        CelBuilder cel = CelFactory.standardCelBuilder()
                .setOptions(options)
                .setStandardMacros(CelStandardMacro.STANDARD_MACROS)
                .addCompilerLibraries(
                        CelExtensions.bindings(),
                        CelExtensions.strings(),
                        CelExtensions.sets(),
                        CelOptionalLibrary.INSTANCE)
                .addRuntimeLibraries(CelExtensions.strings(), CelExtensions.sets(), CelOptionalLibrary.INSTANCE)
                .addVar("device", MapType.create(SimpleType.STRING, SimpleType.DYN));
        define(
                cel,
                CelOverloadDecl.newGlobalOverload("quantity", SimpleType.DYN, SimpleType.STRING),
                args -> quantity((String) args[0]));
        define(
                cel,
                CelOverloadDecl.newGlobalOverload("semver", SimpleType.DYN, SimpleType.STRING),
                args -> semver((String) args[0]));
        method(cel, "compareTo", SimpleType.INT, 2, args -> compare(args[0], args[1]));
        method(cel, "isGreaterThan", SimpleType.BOOL, 2, args -> compare(args[0], args[1]) > 0);
        method(cel, "isLessThan", SimpleType.BOOL, 2, args -> compare(args[0], args[1]) < 0);
        method(cel, "add", SimpleType.DYN, 2, args -> new Amount(amount(args[0]).add(amount(args[1]))));
        method(cel, "sub", SimpleType.DYN, 2, args -> new Amount(amount(args[0]).subtract(amount(args[1]))));
        method(cel, "asInteger", SimpleType.INT, 1, args -> amount(args[0]).longValueExact());
        method(
                cel,
                "asApproximateFloat",
                SimpleType.DOUBLE,
                1,
                args -> amount(args[0]).doubleValue());
        method(cel, "major", SimpleType.INT, 1, args -> ((Version) args[0]).major());
        method(cel, "minor", SimpleType.INT, 1, args -> ((Version) args[0]).minor());
        method(cel, "patch", SimpleType.INT, 1, args -> ((Version) args[0]).patch());
        return cel.build();
    }

    /** @param arity with the receiver */
    private static void method(
            CelBuilder cel, String name, CelType result, int arity, Function<Object[], Object> body) {
        define(
                cel,
                CelOverloadDecl.newMemberOverload(name, result, Collections.<CelType>nCopies(arity, SimpleType.DYN)),
                body);
    }

    @SuppressWarnings("Immutable") // The bodies hold no state.
    private static void define(CelBuilder cel, CelOverloadDecl overload, Function<Object[], Object> body) {
        cel.addFunctionDeclarations(CelFunctionDecl.newFunctionDeclaration(overload.overloadId(), overload))
                .addFunctionBindings(CelFunctionBinding.from(
                        overload.overloadId(),
                        Collections.<Class<?>>nCopies(overload.parameterTypes().size(), Object.class),
                        body::apply));
    }
}
