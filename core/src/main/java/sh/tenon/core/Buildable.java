package sh.tenon.core;

import io.soabase.recordbuilder.core.RecordBuilder;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Gives a record a generated builder and withers. Lists, sets and maps that are left unset are empty. */
@RecordBuilder.Template(
        options = @RecordBuilder.Options(useUnmodifiableCollections = true, addClassRetainedGenerated = true))
@Retention(RetentionPolicy.SOURCE)
@Target(ElementType.TYPE)
public @interface Buildable {}
