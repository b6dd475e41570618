/** The {@code Cloud} port on EC2, EKS, IAM and SSM. */
@NullMarked
package sh.tenon.infra.ec2;

import org.jspecify.annotations.NullMarked;
