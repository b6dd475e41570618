/** Seeded workloads for judging the packing, as a scheduling problem or as manifests. */
@NullMarked
package sh.tenon.lab.scenario;

import org.jspecify.annotations.NullMarked;
