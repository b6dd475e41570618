"""Emulates the making and ending of EBS snapshots, capacity reservations and placement groups. Importing it makes one snapshot."""

import time
from datetime import datetime

import catalog
import instances
from account import ZONES, placement_groups, reservations, snapshots
from backends import ec2
from layer import ACCOUNT, Fault, Json, action, arn, control, mark_caches_stale, new_id, run_later
from listing import by_ids, page, select, tag_list, tags_for
from wire import Request

MAX_PARTITIONS = 7


@control
def snapshot(size: int, key: str | None, snapshot_id: str | None = None) -> str:
    resource_id = snapshot_id or new_id("snap")
    snapshots[resource_id] = {
        "SnapshotId": resource_id,
        "VolumeSize": size,
        "Encrypted": bool(key),
        "KmsKeyId": key,
        "State": "completed",
        "OwnerId": ACCOUNT,
    }
    return resource_id


@control
def reservation(instance_type: str, zone: str, count: int, tags: dict[str, str]) -> str:
    resource_id = new_id("cr")
    reservations[resource_id] = {
        "CapacityReservationId": resource_id,
        "CapacityReservationArn": arn("ec2", f"capacity-reservation/{resource_id}"),
        "OwnerId": ACCOUNT,
        "InstanceType": instance_type,
        "InstancePlatform": "Linux/UNIX",
        "AvailabilityZone": zone,
        "Tenancy": "default",
        "TotalInstanceCount": count,
        "AvailableInstanceCount": count,
        "State": "active",
        "StartDate": time.time(),
        "EndDateType": "unlimited",
        "InstanceMatchCriteria": "targeted",
        "ReservationType": "default",
        "Tags": tag_list(tags),
    }
    return resource_id


@control
def placement_group(name: str, strategy: str, partitions: int = 2) -> str:
    resource_id = new_id("pg")
    placement_groups[resource_id] = {
        "GroupId": resource_id,
        "GroupName": name,
        "GroupArn": arn("ec2", f"placement-group/{name}"),
        "Strategy": strategy,
        "State": "available",
        "PartitionCount": partitions if strategy == "partition" else None,
    }
    return resource_id


@action("ec2", "DescribeSnapshots")
def describe_snapshots(request: Request) -> Json:
    found = by_ids(snapshots, request.params.get("SnapshotIds"), "InvalidSnapshot.NotFound")
    return page("Snapshots", select(found, request.params), request.params)


@action("ec2", "DescribeCapacityReservations")
def describe_reservations(request: Request) -> Json:
    found = by_ids(reservations, request.params.get("CapacityReservationIds"), "InvalidCapacityReservationId.NotFound")
    return page("CapacityReservations", select(found, request.params), request.params)


@action("ec2", "DescribePlacementGroups")
def describe_placement_groups(request: Request) -> Json:
    by_name = {each["GroupName"]: each for each in placement_groups.values()}
    names, ids = request.params.get("GroupNames"), request.params.get("GroupIds")
    found = by_ids(by_name if names else placement_groups, names or ids, "InvalidPlacementGroup.Unknown")
    return {"PlacementGroups": select(found, request.params)}


@action("ec2", "CreateSnapshot")
def create_snapshot(request: Request) -> Json:
    """The volume is Moto's. The snapshot is complete at once, and holds no data."""
    volume = ec2.volumes.get(request.params["VolumeId"])
    if not volume:
        raise Fault("InvalidVolume.NotFound", f"The volume '{request.params['VolumeId']}' does not exist.")
    made = snapshots[snapshot(int(volume.size), volume.kms_key_id if volume.encrypted else None)]
    made.update(VolumeId=volume.id, Description=request.params.get("Description", ""), Tags=tag_list(tags_for(request.params, "snapshot")))
    return made


@action("ec2", "DeleteSnapshot")
def delete_snapshot(request: Request) -> Json:
    (found,) = by_ids(snapshots, [request.params["SnapshotId"]], "InvalidSnapshot.NotFound")
    del snapshots[found["SnapshotId"]]
    return {}


@action("ec2", "CreateCapacityReservation")
def create_reservation(request: Request) -> Json:
    """Only a launch that names a reservation goes into it, even if it is open."""
    params = request.params
    instance_type, zone = params["InstanceType"], params.get("AvailabilityZone")
    if zone not in ZONES or instance_type not in catalog.instance_types() or not catalog.price(instance_type, zone, False):
        raise Fault("Unsupported", f"The instance type {instance_type} is not supported in {zone}")
    if params["InstanceCount"] < 1:
        raise Fault("InvalidParameterValue", "The instance count must be at least 1")
    made = reservations[reservation(instance_type, zone, params["InstanceCount"], tags_for(params, "capacity-reservation"))]
    made.update(InstancePlatform=params["InstancePlatform"], InstanceMatchCriteria=params.get("InstanceMatchCriteria", "open"))
    if "EndDate" in params:
        ends_at = datetime.fromisoformat(params["EndDate"].replace("Z", "+00:00")).timestamp()
        made.update(EndDateType="limited", EndDate=ends_at)
        run_later(ends_at - time.time(), lambda: _end(made, "expired"))
    mark_caches_stale()
    return {"CapacityReservation": made}


@action("ec2", "CancelCapacityReservation")
def cancel_reservation(request: Request) -> Json:
    (found,) = by_ids(reservations, [request.params["CapacityReservationId"]], "InvalidCapacityReservationId.NotFound")
    _end(found, "cancelled")
    return {"Return": True}


def _end(held: Json, state: str) -> None:
    """Its instances run on, outside any reservation."""
    if held["State"] == "active":
        held.update(State=state, AvailableInstanceCount=0)
    for instance in instances.by_id.values():
        if instance["CapacityReservationId"] == held["CapacityReservationId"]:
            instance["CapacityReservationId"] = None


@action("ec2", "CreatePlacementGroup")
def create_placement_group(request: Request) -> Json:
    name, partitions = request.params["GroupName"], request.params.get("PartitionCount", 2)
    if any(each["GroupName"] == name for each in placement_groups.values()):
        raise Fault("InvalidPlacementGroup.Duplicate", f"The placement group '{name}' already exists.")
    if not 1 <= partitions <= MAX_PARTITIONS:
        raise Fault("InvalidParameterValue", f"A placement group has 1 to {MAX_PARTITIONS} partitions")
    mark_caches_stale()
    return {"PlacementGroup": placement_groups[placement_group(name, request.params["Strategy"], partitions)]}


snapshot(80, None, "snap-0123456789abcdef0")
