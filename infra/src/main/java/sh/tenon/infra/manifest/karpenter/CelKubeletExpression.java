package sh.tenon.infra.manifest.karpenter;

import dev.cel.bundle.Cel;
import dev.cel.bundle.CelBuilder;
import dev.cel.bundle.CelFactory;
import dev.cel.common.CelAbstractSyntaxTree;
import dev.cel.common.CelFunctionDecl;
import dev.cel.common.CelOverloadDecl;
import dev.cel.common.CelValidationException;
import dev.cel.common.types.CelType;
import dev.cel.common.types.SimpleType;
import dev.cel.runtime.CelEvaluationException;
import dev.cel.runtime.CelFunctionBinding;
import dev.cel.runtime.CelRuntime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import sh.tenon.core.nodeclass.KubeletExpression;

/** A kubelet setting in CEL, with Karpenter's variables, and {@code min} and {@code max} of two numbers. */
final class CelKubeletExpression implements KubeletExpression {
    private static final Cel CEL = environment();

    private final String text;
    private final CelRuntime.Program program;

    /** @throws IllegalArgumentException if it is not CEL that gives a number */
    CelKubeletExpression(String text) {
        this.text = text;
        try {
            CelAbstractSyntaxTree checked = CEL.compile(text).getAst();
            if (!List.of(SimpleType.INT, SimpleType.DOUBLE).contains(checked.getResultType()))
                throw new IllegalArgumentException("it gives no number");
            program = CEL.createProgram(checked);
        } catch (CelValidationException e) {
            throw new IllegalArgumentException(e.getErrors().get(0).getMessage(), e);
        } catch (CelEvaluationException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    @Override
    public OptionalLong evaluate(Variables type) {
        try {
            var value = (Number) program.eval(Map.of(
                    "instance_type",
                    type.instanceType(),
                    "vcpus",
                    type.vcpus(),
                    "memory_mib",
                    type.memoryMib(),
                    "default_enis",
                    type.defaultEnis(),
                    "ips_per_eni",
                    type.ipsPerEni(),
                    "max_pods",
                    type.maxPods()));
            return Double.isFinite(value.doubleValue()) && value.longValue() >= 0
                    ? OptionalLong.of(value.longValue())
                    : OptionalLong.empty();
        } catch (CelEvaluationException failsForThisType) {
            return OptionalLong.empty();
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CelKubeletExpression that && text.equals(that.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }

    private static Cel environment() {
        CelBuilder builder = CelFactory.standardCelBuilder().addVar("instance_type", SimpleType.STRING);
        Stream.of("vcpus", "memory_mib", "default_enis", "ips_per_eni", "max_pods")
                .forEach(name -> builder.addVar(name, SimpleType.INT));
        define(builder, "min", Math::min, Math::min);
        define(builder, "max", Math::max, Math::max);
        return builder.build();
    }

    /** Two whole numbers give a whole number, and any other pair a fraction. */
    @SuppressWarnings("Immutable") // The operators are methods of Math.
    private static void define(
            CelBuilder builder, String name, LongBinaryOperator whole, DoubleBinaryOperator fractional) {
        var overloads = new ArrayList<CelOverloadDecl>();
        for (CelType left : List.of(SimpleType.INT, SimpleType.DOUBLE)) {
            for (CelType right : List.of(SimpleType.INT, SimpleType.DOUBLE)) {
                String id = String.join("_", name, left.name(), right.name());
                boolean integers = left.equals(SimpleType.INT) && right.equals(SimpleType.INT);
                overloads.add(CelOverloadDecl.newGlobalOverload(
                        id, integers ? SimpleType.INT : SimpleType.DOUBLE, left, right));
                builder.addFunctionBindings(
                        integers
                                ? CelFunctionBinding.from(id, Long.class, Long.class, whole::applyAsLong)
                                : CelFunctionBinding.from(
                                        id,
                                        Number.class,
                                        Number.class,
                                        (a, b) -> fractional.applyAsDouble(a.doubleValue(), b.doubleValue())));
            }
        }
        builder.addFunctionDeclarations(CelFunctionDecl.newFunctionDeclaration(name, overloads));
    }
}
