/**
 * What the Prometheus endpoint serves. A pass samples the cluster and counts its own decisions; the endpoint turns what is
 * stored into Prometheus' text format, and never calls the API server.
 */
@NullMarked
package sh.tenon.core.metrics;

import org.jspecify.annotations.NullMarked;
