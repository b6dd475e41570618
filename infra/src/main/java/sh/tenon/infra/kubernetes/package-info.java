/** The Kubernetes API server: signing in, reading it cheaply, and the few writes that Tenon makes. */
@NullMarked
package sh.tenon.infra.kubernetes;

import org.jspecify.annotations.NullMarked;
