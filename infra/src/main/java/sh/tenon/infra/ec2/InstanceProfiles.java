package sh.tenon.infra.ec2;

import static sh.tenon.infra.aws.EksIamLookups.iamName;

import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import sh.tenon.core.Digest;
import sh.tenon.core.nodeclass.AmiFamily;
import sh.tenon.core.port.PortFailure;
import sh.tenon.infra.aws.AwsCalls;
import sh.tenon.infra.aws.AwsClients;
import sh.tenon.infra.aws.EksIamLookups;
import software.amazon.awssdk.services.eks.model.AccessEntry;
import software.amazon.awssdk.services.iam.model.InstanceProfile;
import software.amazon.awssdk.services.iam.model.Role;
import software.amazon.awssdk.services.iam.model.Tag;

/** The instance profiles of a cluster's nodes, and whether their roles may join it. */
record InstanceProfiles(AwsClients aws, OwnershipTags owner) {

    /**
     * The name of Tenon's profile for the role. Each role has its own, so a class can change roles without pulling the
     * old one from under running nodes. The cluster's id is in the name because IAM lists profiles without their tags.
     */
    String nameFor(String role, String clusterId) {
        return prefix(clusterId) + Digest.of(owner.stack() + "/" + iamName(role), 20);
    }

    static String prefix(String clusterId) {
        return "tenon-" + clusterId + "-";
    }

    /** @return the name of a profile that holds the role, made now if need be and allowed */
    String forRole(String role, AmiFamily family, EksCluster cluster, boolean mayCreate) {
        String name = nameFor(role, cluster.id());
        Optional<InstanceProfile> existing = EksIamLookups.instanceProfile(aws, name);
        if (existing.isPresent() && !existing.get().roles().isEmpty()) {
            checkAccess(existing.get().roles().get(0).arn(), family);
            return name;
        }
        String roleName = iamName(role);
        String arn = EksIamLookups.role(aws, roleName)
                .map(Role::arn)
                .orElseThrow(() -> new NodeClassNotReadyException(
                        "RoleNotFound",
                        "There is no IAM role " + roleName + "; set spec.role to the name of the cluster's node role"));
        checkAccess(arn, family);
        if (!mayCreate) return name;
        if (existing.isEmpty()) create(name, cluster);
        try {
            // LimitExceeded: a profile holds one role, so an earlier call has already added it.
            AwsCalls.find(
                    "iam:AddRoleToInstanceProfile",
                    () -> aws.iam()
                            .addRoleToInstanceProfile(
                                    request -> request.instanceProfileName(name).roleName(roleName)),
                    "LimitExceeded");
        } catch (PortFailure e) {
            if (e.kind() != PortFailure.Kind.DENIED) throw e;
            throw new NodeClassNotReadyException(
                    "RoleNotPassable",
                    "Tenon may not pass %s to EC2; name it as one of the cluster's own node roles with tenon connect. %s"
                            .formatted(arn, e.getMessage()));
        }
        return name;
    }

    /**
     * The checks only explain a fault early, so they are passed over where IAM cannot be reached, as from a VPC without NAT.
     *
     * @return the profile's name
     */
    String given(String nameOrArn, AmiFamily family) {
        String name = iamName(nameOrArn);
        try {
            check(name, family);
        } catch (PortFailure e) {
            if (e.kind() != PortFailure.Kind.UNREACHABLE) throw e;
        }
        return name;
    }

    private void check(String name, AmiFamily family) {
        InstanceProfile profile = EksIamLookups.instanceProfile(aws, name)
                .orElseThrow(() -> new NodeClassNotReadyException(
                        "InstanceProfileNotFound",
                        "There is no instance profile " + name + "; make it, or set spec.role and Tenon makes one"));
        if (profile.roles().isEmpty())
            throw new NodeClassNotReadyException(
                    "RoleNotFound", "Instance profile " + name + " holds no role; add the cluster's node role to it");
        checkAccess(profile.roles().get(0).arn(), family);
    }

    /** Those that Tenon made for any cluster of this name. */
    List<InstanceProfile> managed() {
        return AwsCalls.call(
                "iam:ListInstanceProfiles",
                () ->
                        aws
                                .iam()
                                .listInstanceProfilesPaginator(request -> request.pathPrefix(path()))
                                .instanceProfiles()
                                .stream()
                                .filter(profile -> profile.path().equals(path()))
                                .toList());
    }

    void delete(String name) {
        EksIamLookups.instanceProfile(aws, name).ifPresent(profile -> {
            profile.roles()
                    .forEach(role -> AwsCalls.find(
                            "iam:RemoveRoleFromInstanceProfile",
                            () -> aws.iam()
                                    .removeRoleFromInstanceProfile(request ->
                                            request.instanceProfileName(name).roleName(role.roleName())),
                            EksIamLookups.NOT_IN_IAM));
            AwsCalls.find(
                    "iam:DeleteInstanceProfile",
                    () -> aws.iam().deleteInstanceProfile(request -> request.instanceProfileName(name)),
                    EksIamLookups.NOT_IN_IAM);
        });
    }

    private void create(String name, EksCluster cluster) {
        List<Tag> tags = new TreeMap<>(owner.tags(cluster.id()))
                .entrySet().stream()
                        .map(tag -> Tag.builder()
                                .key(tag.getKey())
                                .value(tag.getValue())
                                .build())
                        .toList();
        AwsCalls.find(
                "iam:CreateInstanceProfile",
                () -> aws.iam()
                        .createInstanceProfile(request ->
                                request.instanceProfileName(name).path(path()).tags(tags)),
                "EntityAlreadyExists");
    }

    private String path() {
        return "/tenon/%s/%s/%s/".formatted(owner.stack(), aws.region(), owner.cluster());
    }

    private void checkAccess(String roleArn, AmiFamily family) {
        String wanted = family.windows() ? "EC2_WINDOWS" : "EC2_LINUX";
        String type = EksIamLookups.accessEntry(aws, owner.cluster(), roleArn)
                .map(AccessEntry::type)
                .orElseThrow(() -> new NodeClassNotReadyException(
                        "AccessEntryMissing",
                        "Role %s has no access entry, so its nodes could not join; run: aws eks create-access-entry --cluster-name %s --principal-arn %s --type %s"
                                .formatted(iamName(roleArn), owner.cluster(), roleArn, wanted)));
        if (type.equals("EC2")) {
            throw new NodeClassNotReadyException(
                    "AccessEntryForAutoMode",
                    "Role %s has an access entry of type EC2, which admits only EKS Auto Mode's nodes, and a role can have only one; use another role, with an entry of type %s"
                            .formatted(iamName(roleArn), wanted));
        }
        // A Windows entry grants all that a Linux one does.
        if (!type.equals(wanted) && !type.equals("EC2_WINDOWS")) {
            throw new NodeClassNotReadyException(
                    "AccessEntryWrongType",
                    "Role %s has an access entry of type %s, and these nodes need %s; use a role that has one"
                            .formatted(iamName(roleArn), type, wanted));
        }
    }
}
