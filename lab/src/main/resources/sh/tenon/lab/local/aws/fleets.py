"""Emulates EC2's CreateFleet, for fleets of type instant, and RunInstances.

It honours client tokens and allocation strategies, and checks a launch as EC2 does. As in EC2, a fleet reports the capacity pools
that failed in the Errors of a reply whose status is 200. Tests make pools fail with `fail_launches`.
"""

import uuid
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from moto.ec2.models.subnets import Subnet

import account
import catalog
import images
import instances
from backends import ec2
from layer import ACCOUNT, Fault, Json, action, control, new_id, restored_on_reset
from listing import tags_for
from wire import Request

# By client token: the first request's parameters, and its result.
replies_by_token: dict[str, tuple[Json, Json]] = restored_on_reset({})
# The error codes that tests have injected, by glob patterns of capacity type, instance type and zone.
launch_errors: dict[tuple[str, str, str], str] = restored_on_reset({})
# How many more instances can be launched, by a glob pattern of their type. Any other type is plentiful.
stock: dict[str, int] = restored_on_reset({})


@control
def fail_launches(code: str, capacity_type: str, types: str, zones: str) -> None:
    launch_errors[capacity_type, types, zones] = code


@control
def set_stock(types: str, count: int) -> None:
    stock[types] = count


def idempotent(handler: Callable[[Json], Json]) -> Callable[[Request], Json]:
    """A repeated token gets the first reply, unless the request differs."""

    def handle(request: Request) -> Json:
        token = request.params.get("ClientToken") or str(uuid.uuid4())
        if len(token) > 64:
            raise Fault("InvalidParameterValue", "A client token has at most 64 characters")
        if token not in replies_by_token:
            replies_by_token[token] = (request.params, handler(request.params))
        params, reply = replies_by_token[token]
        if params != request.params:
            raise Fault("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent")
        return reply

    return handle


@action("ec2", "CreateFleet")
@idempotent
def create_fleet(params: Json) -> Json:
    if params.get("Type") != "instant":
        raise Fault("InvalidParameterValue", "The lab has only fleets of type instant")
    target = params["TargetCapacitySpecification"]
    spot = target["DefaultTargetCapacityType"] == "spot"
    pools = _pools(params["LaunchTemplateConfigs"])
    if "prioritized" in params.get("SpotOptions" if spot else "OnDemandOptions", {}).get("AllocationStrategy", ""):
        pools.sort(key=lambda pool: pool.template_and_overrides["Overrides"].get("Priority", float("inf")))
    else:
        pools.sort(key=lambda pool: catalog.price(pool.type, pool.zone, spot) or 0)
    reply: Json = {"FleetId": f"fleet-{uuid.uuid4()}", "Errors": [], "Instances": []}
    tags = {**tags_for(params, "instance"), "aws:ec2:fleet-id": reply["FleetId"]}
    wanted = target["TotalTargetCapacity"]
    for pool in pools:
        if not wanted:
            break
        launched, fault = pool.launch(wanted, spot, tags)
        wanted -= len(launched)
        entry = {"LaunchTemplateAndOverrides": pool.template_and_overrides, "Lifecycle": "spot" if spot else "on-demand"}
        if launched:
            ids = [each["InstanceId"] for each in launched]
            reply["Instances"].append({**entry, "InstanceIds": ids, "InstanceType": pool.type})
        if fault:
            code = "InvalidFleetConfiguration" if fault.code == "Unsupported" else fault.code
            reply["Errors"].append({**entry, "ErrorCode": code, "ErrorMessage": fault.message})
    return reply


@action("ec2", "RunInstances")
@idempotent
def run_instances(params: Json) -> Json:
    if params["MaxCount"] < 1:
        raise Fault("InvalidParameterValue", "MaxCount must be at least 1")
    data = account.launch_data(params["LaunchTemplate"])[2] if "LaunchTemplate" in params else {}
    pool = CapacityPool({"InstanceType": "m5.large", "SubnetId": account.network["subnetIds"][0], **data, **params}, {}, {})
    spot = pool.data.get("InstanceMarketOptions", {}).get("MarketType") == "spot"
    launched, fault = pool.launch(params["MaxCount"], spot, {})
    if not launched:
        assert fault, "A pool that launches nothing says why"
        raise fault
    return {"ReservationId": new_id("r"), "OwnerId": ACCOUNT, "Instances": launched}


def _pools(configs: list[Json]) -> list["CapacityPool"]:
    if len(configs) > 50:
        raise Fault("InvalidParameterValue", "A fleet has at most 50 launch template configurations")
    pools = []
    for config in configs:
        specification = config["LaunchTemplateSpecification"]
        if "Version" not in specification:
            raise Fault("MissingParameter", "The request must contain the launch template's version")
        template_id, number, data = account.launch_data(specification)
        template_tags = {"aws:ec2launchtemplate:id": template_id, "aws:ec2launchtemplate:version": str(number)}
        for override in config.get("Overrides", [{}]):
            template_and_overrides = {"LaunchTemplateSpecification": specification, "Overrides": override}
            pools.append(CapacityPool({**data, **override}, template_and_overrides, template_tags))
    if len({(pool.type, pool.zone, instances.reservation_of(pool.data)) for pool in pools}) < len(pools):
        raise Fault("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools.")
    return pools


class CapacityPool:
    """One instance type in one subnet, with all that would be launched there."""

    def __init__(self, data: Json, template_and_overrides: Json, tags: dict[str, str]) -> None:
        self.data, self.template_and_overrides, self.tags = data, template_and_overrides, tags
        self.subnet: Subnet = next((zone[data["SubnetId"]] for zone in ec2.subnets.values() if data.get("SubnetId") in zone), None)
        if not self.subnet:
            raise Fault("InvalidSubnetID.NotFound", f"The subnet ID '{data.get('SubnetId')}' does not exist")
        self.type, self.zone = data["InstanceType"], self.subnet.availability_zone

    def launch(self, wanted: int, spot: bool, tags: dict[str, str]) -> tuple[list[Json], Fault | None]:
        """The instances that it could launch, and the fault that kept it from more."""
        count, fault = 0, self._launch_error(spot)
        if not fault:
            count, code = min([(wanted, ""), *self._capacity_limits(spot)])
            fault = Fault(code, f"There is no room for more of {self.type} in {self.zone}") if code else None
        launched = [instances.launch(self.data, self.subnet, spot, {**self.tags, **tags}) for _ in range(count)]
        for types in self._stocked_as():
            stock[types] -= count
        if launched:
            instances.set_running_later(launched)
        return launched, fault

    def _launch_error(self, spot: bool) -> Fault | None:
        if spot and not account.has_spot_role():
            return Fault("AuthFailure.ServiceLinkedRoleCreationNotPermitted", "The spot service-linked role is missing")
        if catalog.price(self.type, self.zone, spot) is None:
            return Fault("Unsupported", f"The instance type {self.type} is not supported in {self.zone}")
        image = images.all_images().get(self.data.get("ImageId", ""))
        if not image:
            return Fault("InvalidAMIID.NotFound", f"The image id '{self.data.get('ImageId')}' does not exist")
        if image["Architecture"] not in catalog.instance_types()[self.type]["ProcessorInfo"]["SupportedArchitectures"]:
            return Fault("InvalidParameterValue", f"The architecture of {self.type} does not match that of the image")
        for group in instances.security_groups_of(self.data):
            if not ec2.get_security_group_from_id(group):
                return Fault("InvalidGroup.NotFound", f"The security group '{group}' does not exist")
            if self.subnet.vpc_id not in account.vpcs_of(group):
                return Fault("InvalidParameter", f"Security group {group} and subnet {self.subnet.id} belong to different networks.")
        if "IamInstanceProfile" in self.data and not account.profile_of(self.data):
            return Fault("InvalidParameterValue", f"Invalid IAM Instance Profile {self.data['IamInstanceProfile']}")
        for disk in (each.get("Ebs", {}) for each in self.data.get("BlockDeviceMappings", [])):
            if "SnapshotId" in disk:
                source = account.snapshots.get(disk["SnapshotId"])
                if not source:
                    return Fault("InvalidSnapshot.NotFound", f"The snapshot '{disk['SnapshotId']}' does not exist")
                if disk.get("VolumeSize", source["VolumeSize"]) < source["VolumeSize"]:
                    return Fault("InvalidBlockDeviceMapping", "The volume is smaller than its snapshot")
        bought = "reserved" if instances.reservation_of(self.data) else "spot" if spot else "on-demand"
        for patterns, code in launch_errors.items():
            if all(map(fnmatchcase, (bought, self.type, self.zone), patterns)):
                return Fault(code, f"We cannot launch {bought} {self.type} in {self.zone} at present")
        return None

    def _stocked_as(self) -> list[str]:
        return [types for types in stock if fnmatchcase(self.type, types)]

    def _capacity_limits(self, spot: bool) -> Iterator[tuple[int, str]]:
        """Each limit on the number of instances, with the error that reaching it gives."""
        yield self.subnet.available_ip_address_count, "InsufficientFreeAddressesInSubnet"
        for types in self._stocked_as():
            yield stock[types], "InsufficientInstanceCapacity"
        if reservation := instances.reservation_of(self.data):
            yield (
                account.reservations.get(reservation, {}).get("AvailableInstanceCount", 0),
                "ReservationCapacityExceeded",
            )
