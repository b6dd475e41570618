"""Emulates EC2 instances: their states, tags and status checks, their EventBridge events, and eventually consistent reads.

Moto's own instances are too slow when there are hundreds. An instance here is only a record: the lab's Java code learns of it from
`await_news`, and registers its Kubernetes Node.
"""

import base64
import ipaddress
import itertools
import threading
import time

from moto.ec2.models.subnets import Subnet

import account
import bus
import catalog
from backends import ec2, forward
from layer import ACCOUNT, REGION, Fault, Json, Reply, action, arn, control, lock, new_id, restored_on_reset, run_later
from listing import by_ids, page, select, tag_list, tag_map, tags_for
from wire import Request, iso_timestamp

STATE_CODES = {"pending": 0, "running": 16, "shutting-down": 32, "terminated": 48}
STATE_CHANGE_SECONDS = 0.5
WARNING_SECONDS = 120
FILTERS = {
    "instance-state-name": "State.Name",
    "availability-zone": "Placement.AvailabilityZone",
    "iam-instance-profile.arn": "IamInstanceProfile.Arn",
    "instance-status.status": "InstanceStatus.Status",
    "system-status.status": "SystemStatus.Status",
    "event.code": "Events.Code",
}

# As DescribeInstances shows them. Keys in lower case are the lab's own, and no reply has them.
by_id: dict[str, Json] = restored_on_reset({})
# For how many seconds after its launch EC2's actions do not find an instance.
read_lag: dict[str, float] = restored_on_reset({"seconds": 0})
# The instances that `await_news` has yet to return.
unreported: list[Json] = []
unreported_added = threading.Condition(lock)
_addresses = itertools.count()


def launch(data: Json, subnet: Subnet, spot: bool, tags: dict[str, str]) -> Json:
    """Makes a pending instance from launch data that has been checked."""
    block = ipaddress.ip_network(subnet.cidr_block)
    address = str(block[4 + next(_addresses) % (block.num_addresses - 5)])
    profile = account.profile_of(data)
    reservation = reservation_of(data)
    instance: Json = {
        "InstanceId": new_id("i"),
        "InstanceType": data["InstanceType"],
        "ImageId": data["ImageId"],
        "Architecture": catalog.instance_types()[data["InstanceType"]]["ProcessorInfo"]["SupportedArchitectures"][-1],
        "InstanceLifecycle": "spot" if spot else None,
        "LaunchTime": time.time(),
        "Placement": _placement(data, subnet.availability_zone),
        "SubnetId": subnet.id,
        "VpcId": subnet.vpc_id,
        "PrivateIpAddress": address,
        "PrivateDnsName": f"ip-{address.replace('.', '-')}.ec2.internal",
        "SecurityGroups": [{"GroupId": group} for group in security_groups_of(data)],
        "IamInstanceProfile": profile and {"Arn": profile.arn},
        "MetadataOptions": data.get("MetadataOptions"),
        "CapacityReservationId": reservation,
        "Tags": tag_list({**tags_for(data, "instance"), **tags}),
        "data": data,
        "zoneId": subnet.availability_zone_id,
    }
    by_id[instance["InstanceId"]] = instance
    _use_capacity(instance, 1)
    _set_state(instance, "pending")
    return instance


def _placement(data: Json, zone: str) -> Json:
    """An instance that names no partition of its group goes into the one with the fewest."""
    placement: Json = {"Tenancy": "default", **data.get("Placement", {}), "AvailabilityZone": zone}
    if count := account.placement_groups.get(placement.get("GroupId", ""), {}).get("PartitionCount"):
        members = [each["Placement"] for each in by_id.values() if _is_pending_or_running(each)]
        used = [each["PartitionNumber"] for each in members if each.get("GroupId") == placement["GroupId"]]
        placement.setdefault("PartitionNumber", min(range(1, count + 1), key=used.count))
    return placement


def security_groups_of(data: Json) -> list[str]:
    interfaces: list[Json] = data.get("NetworkInterfaces", [])
    groups: list[str] = data.get("SecurityGroupIds") or next(iter(interfaces), {}).get("Groups", [])
    return groups


def reservation_of(data: Json) -> str | None:
    target: dict[str, str] = data.get("CapacityReservationSpecification", {}).get("CapacityReservationTarget", {})
    return target.get("CapacityReservationId")


def set_running_later(launched: list[Json]) -> None:
    def set_running() -> None:
        for each in launched:
            if state(each) == "pending":
                _set_state(each, "running")

    run_later(STATE_CHANGE_SECONDS, set_running)


def state(instance: Json) -> str:
    return str(instance["State"]["Name"])


def _is_pending_or_running(instance: Json) -> bool:
    return state(instance) in ("pending", "running")


def _use_capacity(instance: Json, count: int) -> None:
    subnet = ec2.get_subnet(instance["SubnetId"])
    account.free_addresses[subnet.id] = subnet.available_ip_address_count - count
    if instance["CapacityReservationId"]:
        account.reservations[instance["CapacityReservationId"]]["AvailableInstanceCount"] -= count


def _set_state(instance: Json, name: str) -> None:
    instance["State"] = {"Name": name, "Code": STATE_CODES[name]}
    _put_event(instance["InstanceId"], "EC2 Instance State-change Notification", {"state": name})
    if name in ("pending", "shutting-down"):
        unreported.append(instance)
        unreported_added.notify_all()


def _put_event(instance_id: str, detail_type: str, detail: Json) -> None:
    bus.put_event("aws.ec2", detail_type, {"instance-id": instance_id, **detail}, [arn("ec2", f"instance/{instance_id}")])


def _visible() -> dict[str, Json]:
    return {key: each for key, each in by_id.items() if each["LaunchTime"] + read_lag["seconds"] <= time.time()}


def _visible_by_ids(ids: list[str] | None) -> list[Json]:
    return by_ids(_visible(), ids, "InvalidInstanceID.NotFound")


@action("ec2", "DescribeInstances")
def describe_instances(request: Request) -> Json:
    if "InstanceIds" in request.params and "MaxResults" in request.params:
        raise Fault("InvalidParameterCombination", "The parameter instancesSet cannot be used with maxResults")
    found = select(_visible_by_ids(request.params.get("InstanceIds")), request.params, FILTERS)
    return page("Reservations", [{"OwnerId": ACCOUNT, "Instances": [each]} for each in found], request.params)


@action("ec2", "DescribeInstanceStatus")
def describe_status(request: Request) -> Json:
    def status(instance: Json) -> Json:
        return {
            "InstanceId": instance["InstanceId"],
            "InstanceState": instance["State"],
            "InstanceStatus": {"Status": "ok"},
            "SystemStatus": {"Status": "ok"},
            "Events": instance.get("events", []),
        }

    found = [status(each) for each in _visible_by_ids(request.params.get("InstanceIds")) if state(each) == "running"]
    return page("InstanceStatuses", select(found, request.params, FILTERS), request.params)


@action("ec2", "TerminateInstances")
def terminate_instances(request: Request) -> Json:
    found = _visible_by_ids(request.params["InstanceIds"])
    before = [each["State"] for each in found]
    terminate(request.params["InstanceIds"])
    changes = [
        {"InstanceId": each["InstanceId"], "PreviousState": previous, "CurrentState": each["State"]}
        for each, previous in zip(found, before, strict=True)
    ]
    return {"TerminatingInstances": changes}


@action("ec2", "CreateTags")
@action("ec2", "DeleteTags")
def change_tags(request: Request) -> Json | Reply:
    if not request.params["Resources"][0].startswith("i-"):
        return forward(request)
    given = tag_map(request.params["Tags"])
    for instance in _visible_by_ids(request.params["Resources"]):
        others = {key: value for key, value in tag_map(instance["Tags"]).items() if key not in given}
        instance["Tags"] = tag_list({**others, **given} if request.action == "CreateTags" else others)
    return {}


@control
def terminate(ids: list[str]) -> None:
    terminating = [by_id[each] for each in ids if _is_pending_or_running(by_id[each])]
    for instance in terminating:
        _use_capacity(instance, -1)
        _set_state(instance, "shutting-down")

    def set_terminated() -> None:
        for each in terminating:
            _set_state(each, "terminated")

    run_later(STATE_CHANGE_SECONDS, set_terminated)


@control
def interrupt(instance_id: str, kind: str) -> None:
    """Sends the notice, for any id, and where the lab has the instance does to it what the notice announces."""
    now, instance = time.time(), by_id.get(instance_id)
    if kind == "SPOT":
        _put_event(instance_id, "EC2 Spot Instance Interruption Warning", {"instance-action": "terminate"})
    elif kind == "RESERVATION":
        detail = {"instance-action": "terminate", "instance-termination-time": iso_timestamp(now + WARNING_SECONDS)}
        _put_event(instance_id, "EC2 Capacity Reservation Instance Interruption Warning", detail)
    elif kind == "REBALANCE":
        _put_event(instance_id, "EC2 Instance Rebalance Recommendation", {})
    else:
        _schedule_retirement(instance_id, instance or {}, now + 14 * 86400)
    if instance and kind in ("SPOT", "RESERVATION"):
        run_later(WARNING_SECONDS, lambda: terminate([instance_id]))


def _schedule_retirement(instance_id: str, instance: Json, at: float) -> None:
    instance["events"] = [{"Code": "instance-retirement", "Description": "The hardware is degraded", "NotBefore": at}]
    code = "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED"
    detail = {
        "eventArn": f"arn:aws:health:{REGION}::event/EC2/{code}/{new_id(code)}",
        "service": "EC2",
        "eventTypeCode": code,
        "eventTypeCategory": "scheduledChange",
        "statusCode": "upcoming",
        "startTime": time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(at)),
        "eventRegion": REGION,
        "affectedEntities": [{"entityValue": arn("ec2", f"instance/{instance_id}"), "status": "PENDING"}],
    }
    bus.put_event("aws.health", "AWS Health Event", detail)


@control
def lag_reads(seconds: float) -> None:
    read_lag["seconds"] = seconds


@control
def all_instances() -> list[Json]:
    return [_summary(each) for each in by_id.values()]


@control
def await_news() -> list[Json]:
    """The instances that were launched or began to shut down since the last call."""
    unreported_added.wait_for(lambda: unreported, 20)
    summaries = [_summary(each) for each in unreported if each["InstanceId"] in by_id]
    unreported.clear()
    return summaries


def _summary(instance: Json) -> Json:
    spot, zone = instance["InstanceLifecycle"] == "spot", instance["Placement"]["AvailabilityZone"]
    return {
        "id": instance["InstanceId"],
        "type": instance["InstanceType"],
        "zone": zone,
        "subnetId": instance["SubnetId"],
        "imageId": instance["ImageId"],
        "spot": spot,
        "state": state(instance),
        "tags": tag_map(instance["Tags"]),
        "userData": user_data(instance),
        "launchedAt": iso_timestamp(instance["LaunchTime"]),
        "hourlyPrice": catalog.price(instance["InstanceType"], zone, spot),
        "launchData": {key: value for key, value in instance["data"].items() if key != "UserData"},
    }


def user_data(instance: Json) -> str:
    return base64.b64decode(str(instance["data"].get("UserData") or "")).decode(errors="replace")
