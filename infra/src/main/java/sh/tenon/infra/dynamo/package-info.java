/**
 * The stack's table: each cluster's state and lease, the audit trail, the webhook's secrets and the catalog. The first
 * word of a partition key says which, and the functions' IAM policies rest on it.
 */
@NullMarked
package sh.tenon.infra.dynamo;

import org.jspecify.annotations.NullMarked;
