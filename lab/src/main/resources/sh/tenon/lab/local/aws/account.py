"""The resources of the emulated AWS account that a launch of an instance refers to.

They are the VPC with its subnets and security groups, launch templates, instance profiles, the Spot service-linked role, EBS
snapshots, capacity reservations and placement groups. Importing this module creates the VPC and the role.
"""

import base64
from datetime import datetime

from moto.ec2.models.subnets import Subnet
from moto.iam.models import InstanceProfile

from backends import ec2, forward, iam
from layer import OPERATOR, REGION, Fault, Json, Reply, action, control, restored_on_reset
from listing import page, select
from wire import Request, iso_timestamp

ZONES = [REGION + letter for letter in "abc"]
SPOT_ROLE = "AWSServiceRoleForEC2Spot"
USER_DATA_BYTES = 16384

vpc = ec2.create_vpc("10.0.0.0/16")
snapshots: dict[str, Json] = restored_on_reset({})
reservations: dict[str, Json] = restored_on_reset({})
placement_groups: dict[str, Json] = restored_on_reset({})
free_addresses: dict[str, int] = restored_on_reset({})
group_associations: dict[tuple[str, str], Json] = restored_on_reset({})
operator_template_ids: set[str] = set()

Subnet.available_ip_address_count = property(lambda subnet: free_addresses.get(subnet.id, subnet._available_ip_addresses))

_subnets = [ec2.create_subnet(vpc.id, f"10.0.{64 * index}.0/18", availability_zone=zone) for index, zone in enumerate(ZONES)]
_group = ec2.create_security_group("lab", "Nodes of the lab", vpc_id=vpc.id)
network: Json = {"vpcId": vpc.id, "subnetIds": [each.id for each in _subnets], "clusterSecurityGroupId": _group.id}
for _each in [*_subnets, _group]:
    ec2.create_tags([_each.id], {"karpenter.sh/discovery": "lab"})
    restored_on_reset(ec2.tags[_each.id])


def reset(caches_dropped: bool) -> None:
    """Removes the templates and profiles that tests made, and those of Tenon's functions too if their caches are dropped."""
    for template in list(ec2.launch_templates.values()):
        if caches_dropped or template.id in operator_template_ids:
            ec2.delete_launch_template(template.name, None)
    for name, profile in list(iam.instance_profiles.items()):
        if caches_dropped or not profile.path.startswith("/tenon/"):
            del iam.instance_profiles[name]


def launch_data(specification: Json) -> tuple[str, int, Json]:
    """The id of the template that a request names, the number of the version that it means, and that version's data."""
    id_or_name = specification.get("LaunchTemplateId") or specification.get("LaunchTemplateName")
    template = next((each for each in ec2.launch_templates.values() if id_or_name in (each.id, each.name)), None)
    if not template:
        raise Fault("InvalidLaunchTemplateId.NotFound", f"The launch template {id_or_name} does not exist.")
    version: str = specification.get("Version", "$Default")
    aliases: dict[str, int] = {"$Default": template.default_version_number, "$Latest": len(template.versions)}
    number = int(aliases.get(version, version))
    if not 1 <= number <= len(template.versions):
        raise Fault("InvalidLaunchTemplateId.VersionNotFound", f"The launch template {id_or_name} has no version {version}.")
    return template.id, number, template.versions[number - 1].data


def profile_of(data: Json) -> InstanceProfile | None:
    """The instance profile that launch data names, if it exists."""
    profile = data.get("IamInstanceProfile", {})
    return iam.instance_profiles.get(profile.get("Name") or profile.get("Arn", "").rsplit("/", 1)[-1])


def vpcs_of(group: str) -> set[str]:
    """The VPC that a security group was made in, and those that it has been associated with."""
    return {ec2.get_security_group_from_id(group).vpc_id, *(vpc_id for each, vpc_id in group_associations if each == group)}


@action("ec2", "AssociateSecurityGroupVpc")
def associate_group(request: Request) -> Json:
    group, vpc_id = request.params["GroupId"], request.params["VpcId"]
    group_associations[group, vpc_id] = {"GroupId": group, "VpcId": vpc_id, "State": "associated"}
    return {"State": "associated"}


@action("ec2", "DescribeSecurityGroupVpcAssociations")
def describe_group_associations(request: Request) -> Json:
    found = select(list(group_associations.values()), request.params)
    return page("SecurityGroupVpcAssociations", found, request.params)


@action("ec2", "CreateLaunchTemplate")
def create_launch_template(request: Request) -> Reply:
    """Keeps the data as it was sent, where Moto would mix the template's own tags into it."""
    data = request.params["LaunchTemplateData"]
    if len(base64.b64decode(data.get("UserData", ""))) > USER_DATA_BYTES:
        raise Fault("InvalidUserData.Malformed", f"User data is limited to {USER_DATA_BYTES} bytes")
    reply = forward(request)
    if reply[0] == 200:
        template = ec2.get_launch_template_by_name(request.params["LaunchTemplateName"])
        template.versions[0].data = data
        if request.caller == OPERATOR:
            operator_template_ids.add(template.id)
    return reply


@control
def age_launch_templates(seconds: float) -> None:
    for template in ec2.launch_templates.values():
        for each in (template, *template.versions):
            each.create_time = iso_timestamp(datetime.fromisoformat(each.create_time.replace("Z", "+00:00")).timestamp() - seconds)


@control
def spot_role(on: bool) -> None:
    iam.roles.pop(next((key for key, role in iam.roles.items() if role.name == SPOT_ROLE), None), None)
    if on:
        iam.create_role(SPOT_ROLE, "{}", "/aws-service-role/spot.amazonaws.com/", None, "", [], "3600")


def has_spot_role() -> bool:
    return any(role.name == SPOT_ROLE for role in iam.roles.values())


spot_role(True)


@action("lambda", "GetAccountSettings")
def get_account_settings(_: Request) -> Json:
    return {"AccountLimit": {"ConcurrentExecutions": 1000}}
