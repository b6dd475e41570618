"""Reads from an EC2 instance's user data which cluster it would join, and how its kubelet would be configured.

It understands the formats of three AMI families: AL2023's NodeConfig, AL2's call of bootstrap.sh, and Bottlerocket's TOML. It runs
none of the user data, and shares no code with the part of Tenon that writes it.
"""

import argparse
import email
import re
import shlex
from dataclasses import dataclass, field
from typing import Any, cast

import tomli
import yaml

from layer import Json


class WillNotJoin(Exception):
    """Why an instance does not become a node."""


@dataclass
class BootstrapConfig:
    """What the kubelet is started with. `config` has the names of a KubeletConfiguration."""

    family: str
    cluster: str
    endpoint: str
    ca: str
    raid0: bool
    config: Json = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[dict[str, str]] = field(default_factory=list)
    # Bottlerocket's settings.kernel.sysctl and settings.kubelet-device-plugins.nvidia.
    sysctl: Json = field(default_factory=dict)
    nvidia: Json = field(default_factory=dict)


def read(family: str | None, text: str) -> BootstrapConfig:
    """An image of no family boots from whichever kind of user data it is given."""
    family = family or ("al2023" if "node.eks.aws" in text else "al2" if "bootstrap.sh" in text else "bottlerocket")
    if family == "windows":
        raise WillNotJoin("the lab boots only Linux")
    try:
        return {"al2023": _al2023, "al2": _al2, "bottlerocket": _bottlerocket}[family](text)
    except KeyError as missing:
        raise WillNotJoin(f"its {family} user data lacks {missing}") from missing
    except (AttributeError, TypeError, ValueError, yaml.YAMLError, argparse.ArgumentError) as error:
        raise WillNotJoin(f"its {family} user data is malformed: {error}") from error


def _mime_parts(text: str, content_type: str) -> list[str]:
    message = email.message_from_string(text)
    if not message.is_multipart():
        return [text]
    return [cast(bytes, part.get_payload(decode=True)).decode() for part in message.walk() if part.get_content_type() == content_type]


def _merged(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return {
            **base,
            **{key: (base.get(key) or []) + value if key == "flags" else _merged(base.get(key), value) for key, value in override.items()},
        }
    return override


def _al2023(text: str) -> BootstrapConfig:
    spec: Json = {}
    for document in map(yaml.safe_load, _mime_parts(text, "application/node.eks.aws")):
        if (document["apiVersion"], document["kind"]) != ("node.eks.aws/v1alpha1", "NodeConfig"):
            raise ValueError("it is not a NodeConfig")
        spec = _merged(spec, document.get("spec", {}))
    cluster, kubelet = spec["cluster"], spec.get("kubelet", {})
    if not cluster["cidr"]:
        raise ValueError("the service CIDR is empty")
    raid0 = spec.get("instance", {}).get("localStorage", {}).get("strategy") == "RAID0"
    config = kubelet.get("config", {})
    bootstrap = BootstrapConfig("al2023", cluster["name"], cluster["apiServerEndpoint"], cluster["certificateAuthority"], raid0, config)
    bootstrap.taints += config.get("registerWithTaints", [])
    return _with_flags(bootstrap, " ".join(kubelet.get("flags", [])))


def _al2(text: str) -> BootstrapConfig:
    scripts = "\n".join(_mime_parts(text, "text/x-shellscript")).replace("\\\n", " ")
    calls = re.findall(r"^\s*/etc/eks/bootstrap\.sh (.*)$", scripts, re.MULTILINE)
    if not calls:
        raise KeyError("a call of /etc/eks/bootstrap.sh")
    name, *words = shlex.split(calls[0])
    options = dict(zip(words[::2], words[1::2], strict=True))
    bootstrap = BootstrapConfig(
        "al2",
        name,
        options["--apiserver-endpoint"],
        options["--b64-cluster-ca"],
        options.get("--local-disks") == "raid0",
    )
    return _with_flags(bootstrap, options.get("--kubelet-extra-args", ""))


def _with_flags(bootstrap: BootstrapConfig, text: str) -> BootstrapConfig:
    parser = argparse.ArgumentParser(exit_on_error=False, allow_abbrev=False, add_help=False)
    for name in ("node-labels", "register-with-taints", "kube-reserved", "system-reserved", "eviction-hard"):
        parser.add_argument(f"--{name}", action="extend", default=[], type=lambda value: [each for each in value.split(",") if each])
    for name in ("max-pods", "pods-per-core"):
        parser.add_argument(f"--{name}", type=int)
    flags, _ = parser.parse_known_args(shlex.split(text))
    bootstrap.labels.update(each.split("=", 1) for each in flags.node_labels)
    for taint in flags.register_with_taints:
        key, _, value = taint.rsplit(":", 1)[0].partition("=")
        bootstrap.taints.append(_taint(key, value, taint.rsplit(":", 1)[-1]))
    from_flags = {
        "kubeReserved": dict(each.split("=") for each in flags.kube_reserved),
        "systemReserved": dict(each.split("=") for each in flags.system_reserved),
        "evictionHard": dict(each.split("<") for each in flags.eviction_hard),
        "maxPods": flags.max_pods,
        "podsPerCore": flags.pods_per_core,
    }
    bootstrap.config.update({key: value for key, value in from_flags.items() if value})
    return bootstrap


def _bottlerocket(text: str) -> BootstrapConfig:
    settings = tomli.loads(text)["settings"]
    kubernetes = settings["kubernetes"]
    raid0 = "ephemeral-storage" in str(settings.get("bootstrap-commands", ""))
    names = {
        "max-pods": "maxPods",
        "kube-reserved": "kubeReserved",
        "system-reserved": "systemReserved",
        "eviction-hard": "evictionHard",
    }
    config = {name: kubernetes[key] for key, name in names.items() if key in kubernetes}
    taints = [
        _taint(key, *each.rsplit(":", 1))
        for key, values in kubernetes.get("node-taints", {}).items()
        for each in ([values] if isinstance(values, str) else values)
    ]
    labels = kubernetes.get("node-labels", {})
    return BootstrapConfig(
        "bottlerocket",
        kubernetes["cluster-name"],
        kubernetes["api-server"],
        kubernetes["cluster-certificate"],
        raid0,
        config,
        labels,
        taints,
        settings.get("kernel", {}).get("sysctl", {}),
        settings.get("kubelet-device-plugins", {}).get("nvidia", {}),
    )


def _taint(key: str, value: str, effect: str) -> dict[str, str]:
    return {"key": key, "value": value, "effect": effect}
