/** Kubernetes objects into the model. One set of readers serves both files and the API server. */
@NullMarked
package sh.tenon.infra.manifest;

import org.jspecify.annotations.NullMarked;
