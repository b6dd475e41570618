"""Works out the Kubernetes Node that the kubelet of an emulated EC2 instance would register, or why it would not join the cluster.

The labels, taints, capacity and allocatable resources follow from the instance type, the AMI and the user data. None of this shares
code with Tenon's own estimate of a node's capacity, so tests can compare the two.
"""

import re
from collections.abc import Mapping

import account
import catalog
import eks
import images
import instances
import userdata
from layer import REGION, Json, control
from userdata import BootstrapConfig, WillNotJoin

MIB, GIB = 1 << 20, 1 << 30
UNITS = {"m": 0.001, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": MIB, "Gi": GIB, "Ti": 1 << 40}
# The kubelet will not start with any other label in a kubernetes.io or k8s.io domain.
KUBELET_LABELS = re.compile(
    r"([^/]*\.)?(node|kubelet)\.kubernetes\.io/.*|(beta\.)?kubernetes\.io/(arch|os|hostname|instance-type)"
    r"|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region)|(?!([^/]*\.)?(kubernetes|k8s)\.io/).*"
)


@control
def boot(instance_id: str, cluster: str) -> Json:
    """The Node, its CSINode, and the devices that its plug-ins add later; or why it does not join this cluster."""
    if instance_id not in instances.by_id:
        return {"refusal": "there is no such instance"}
    instance = instances.by_id[instance_id]
    image = images.all_images()[instance["ImageId"]]
    try:
        bootstrap = userdata.read(image["family"], instances.user_data(instance))
        _check_can_join(instance, bootstrap, cluster)
    except WillNotJoin as reason:
        return {"refusal": str(reason)}
    type_info = catalog.instance_types()[instance["InstanceType"]]
    capacity = _capacity(instance, image, type_info, bootstrap)
    allocatable = {name: amount - _reserved(name, capacity, type_info, bootstrap) for name, amount in capacity.items()}
    if huge_pages := int(bootstrap.sysctl.get("vm.nr_hugepages", 0)) * 2 * MIB:
        capacity["hugepages-2Mi"] = huge_pages
        allocatable.update({"hugepages-2Mi": huge_pages, "memory": allocatable["memory"] - huge_pages})
    name, zone = instance["PrivateDnsName"], instance["Placement"]["AvailabilityZone"]
    architecture = "arm64" if image["Architecture"] == "arm64" else "amd64"
    labels = {
        **bootstrap.labels,
        "kubernetes.io/hostname": name,
        "kubernetes.io/arch": architecture,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": instance["InstanceType"],
        "topology.kubernetes.io/region": REGION,
        "topology.kubernetes.io/zone": zone,
        "topology.ebs.csi.aws.com/zone": zone,
        "topology.k8s.aws/zone-id": instance["zoneId"],
    }
    version = image["kubernetes"] or eks.clusters[cluster]["version"]
    node = {
        "metadata": {
            "name": name,
            "labels": labels,
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
        },
        "spec": {"providerID": f"aws:///{zone}/{instance_id}", "taints": bootstrap.taints},
        "status": {
            "capacity": _quantities(capacity),
            "allocatable": _quantities(allocatable),
            "addresses": [{"type": "InternalIP", "address": instance["PrivateIpAddress"]}],
            "nodeInfo": {
                "architecture": architecture,
                "operatingSystem": "linux",
                "osImage": bootstrap.family,
                "kubeletVersion": f"v{version}.0",
            },
        },
    }
    driver = {"name": "ebs.csi.aws.com", "nodeID": instance_id, "allocatable": {"count": _attachable_volumes(instance, image, type_info)}}
    csi_node = {"metadata": {"name": name}, "spec": {"drivers": [driver]}}
    return {"node": node, "csiNode": csi_node, "devices": _devices(type_info, image, bootstrap)}


def _attachable_volumes(instance: Json, image: Json, type_info: Json) -> int:
    """How many more EBS volumes it takes. On some types its network interface counts as one."""
    disks = {each["DeviceName"] for each in image["BlockDeviceMappings"] + instance["data"].get("BlockDeviceMappings", [])}
    ebs = type_info["EbsInfo"]
    free: int = ebs.get("MaximumEbsAttachments", 27) - len(disks) - (ebs.get("AttachmentLimitType") == "shared")
    return max(1, free)


def _check_can_join(instance: Json, bootstrap: BootstrapConfig, name: str) -> None:
    cluster = eks.clusters.get(name)
    if not cluster or bootstrap.cluster != name:
        raise WillNotJoin(f"its user data names the cluster {bootstrap.cluster}")
    if (bootstrap.endpoint, bootstrap.ca) != (cluster["endpoint"], cluster["certificateAuthority"]["data"]):
        raise WillNotJoin("its user data has the wrong endpoint or certificate authority")
    if instance["VpcId"] != cluster["resourcesVpcConfig"]["vpcId"]:
        raise WillNotJoin("it is not in the cluster's VPC")
    if forbidden := [key for key in bootstrap.labels if not KUBELET_LABELS.fullmatch(key)]:
        raise WillNotJoin(f"a kubelet may not give itself the labels {forbidden}")
    profile = account.profile_of(instance["data"])
    if not profile or not profile.roles:
        raise WillNotJoin("it has no instance profile with a role")
    if eks.access_entries[name].get(profile.roles[0].arn, {}).get("type") != "EC2_LINUX":
        raise WillNotJoin(f"its role {profile.roles[0].name} has no access entry of type EC2_LINUX")


def _eni_max_pods(type_info: Json) -> int:
    network = type_info["NetworkInfo"]
    card = next(each for each in network["NetworkCards"] if each["NetworkCardIndex"] == network["DefaultNetworkCardIndex"])
    return int(card["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1) + 2)


def _capacity(instance: Json, image: Json, type_info: Json, bootstrap: BootstrapConfig) -> dict[str, int]:
    cores, nominal = type_info["VCpuInfo"]["DefaultVCpus"], type_info["MemoryInfo"]["SizeInMiB"]
    pods = bootstrap.config.get("maxPods", _eni_max_pods(type_info))
    return {
        "cpu": cores,
        # The hypervisor and the kernel keep a share, which is smaller on large machines.
        "memory": int(nominal * (0.94 if nominal <= 16384 else 0.96)) * MIB,
        "pods": min(pods, bootstrap.config.get("podsPerCore", 0) * cores or pods),
        "ephemeral-storage": _ephemeral_storage(instance, image, type_info, bootstrap),
    }


def _ephemeral_storage(instance: Json, image: Json, type_info: Json, bootstrap: BootstrapConfig) -> int:
    if bootstrap.raid0 and "InstanceStorageInfo" in type_info:
        return int(type_info["InstanceStorageInfo"]["TotalSizeInGB"]) * 10**9
    device = "/dev/xvdb" if bootstrap.family == "bottlerocket" else "/dev/xvda"
    mappings = image["BlockDeviceMappings"] + instance["data"].get("BlockDeviceMappings", [])
    disk = {each["DeviceName"]: each.get("Ebs", {}) for each in mappings}.get(device, {})
    gibibytes: int = disk.get("VolumeSize") or account.snapshots.get(disk.get("SnapshotId"), {}).get("VolumeSize", 20)
    return gibibytes * GIB


def _reserved(name: str, capacity: dict[str, int], type_info: Json, bootstrap: BootstrapConfig) -> float:
    """What the AMI's defaults and the user data keep from pods."""
    cores = capacity["cpu"]
    pods = capacity["pods"] if bootstrap.family == "bottlerocket" else _eni_max_pods(type_info)
    millicores = 60 + 10 * (cores > 1) + 5 * min(max(cores - 2, 0), 2) + int(2.5 * max(cores - 4, 0))
    kube = {"cpu": f"{millicores}m", "memory": f"{11 * pods + 255}Mi", "ephemeral-storage": "1Gi"}
    eviction = {"memory.available": "100Mi", "nodefs.available": "10%", **bootstrap.config.get("evictionHard", {})}
    amounts = [
        {**kube, **bootstrap.config.get("kubeReserved", {})}.get(name),
        bootstrap.config.get("systemReserved", {}).get(name),
        eviction.get({"memory": "memory.available", "ephemeral-storage": "nodefs.available"}.get(name)),
    ]
    return sum(_amount(str(each), capacity[name]) for each in amounts if each)


def _amount(text: str, capacity: int) -> float:
    quantity = re.fullmatch(r"([\d.]+)(\D*)", text)
    assert quantity, f"The lab cannot read the quantity {text}"
    number, unit = quantity.groups()
    return float(number) % 100 * capacity / 100 if unit == "%" else float(number) * UNITS[unit]


def _quantities(amounts: Mapping[str, float]) -> dict[str, str]:
    return {name: f"{max(0, round(each * 1000))}m" if name == "cpu" else str(max(0, int(each))) for name, each in amounts.items()}


def _devices(type_info: Json, image: Json, bootstrap: BootstrapConfig) -> dict[str, str]:
    devices = {}
    gpus = sum(each["Count"] for each in type_info.get("GpuInfo", {}).get("Gpus", []) if each["Manufacturer"] == "NVIDIA")
    if gpus and "nvidia" in image["drivers"]:
        slicing = {"replicas": 1, "rename-by-default": False}
        if bootstrap.nvidia.get("device-sharing-strategy") == "time-slicing":
            slicing = {"replicas": 2, "rename-by-default": True, **bootstrap.nvidia.get("time-slicing", {})}
        devices["nvidia.com/gpu.shared" if slicing["rename-by-default"] else "nvidia.com/gpu"] = gpus * slicing["replicas"]
    neuron_devices = type_info.get("NeuronInfo", {}).get("NeuronDevices", [])
    if neuron_devices and "neuron" in image["drivers"]:
        devices["aws.amazon.com/neuron"] = sum(each["Count"] for each in neuron_devices)
        devices["aws.amazon.com/neuroncore"] = sum(each["Count"] * each["CoreInfo"]["Count"] for each in neuron_devices)
    return {name: str(count) for name, count in devices.items()}
