/** Serves ProvisioningRequests: gathers room for all of a job's pods and keeps it, or gives back what was bought. */
@NullMarked
package sh.tenon.core.provisioning.request;

import org.jspecify.annotations.NullMarked;
