"""Reads user data as each family's AMI would, without running any of it. Shares no code with what writes it."""

import argparse
import email
import re
import shlex
from dataclasses import dataclass, field

import tomli
import yaml


class WillNotJoin(Exception):
    """Why an instance does not become a node."""


@dataclass
class Boot:
    """What the kubelet is started with. `config` has the names of a KubeletConfiguration."""

    family: str
    cluster: str
    endpoint: str
    ca: str
    raid0: bool
    config: dict = field(default_factory=dict)
    labels: dict = field(default_factory=dict)
    taints: list = field(default_factory=list)


def read(family, text):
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


def _parts(text, content_type):
    message = email.message_from_string(text)
    if not message.is_multipart():
        return [text]
    return [
        part.get_payload(decode=True).decode() for part in message.walk() if part.get_content_type() == content_type
    ]


def _merged(base, later):
    if isinstance(base, dict) and isinstance(later, dict):
        return {
            **base,
            **{
                key: (base.get(key) or []) + value if key == "flags" else _merged(base.get(key), value)
                for key, value in later.items()
            },
        }
    return later


def _al2023(text):
    spec = {}
    for document in map(yaml.safe_load, _parts(text, "application/node.eks.aws")):
        if (document["apiVersion"], document["kind"]) != ("node.eks.aws/v1alpha1", "NodeConfig"):
            raise ValueError("it is not a NodeConfig")
        spec = _merged(spec, document.get("spec", {}))
    cluster, kubelet = spec["cluster"], spec.get("kubelet", {})
    if not cluster["cidr"]:
        raise ValueError("the service CIDR is empty")
    raid0 = spec.get("instance", {}).get("localStorage", {}).get("strategy") == "RAID0"
    config = kubelet.get("config", {})
    boot = Boot("al2023", cluster["name"], cluster["apiServerEndpoint"], cluster["certificateAuthority"], raid0, config)
    boot.taints += config.get("registerWithTaints", [])
    return _with_flags(boot, " ".join(kubelet.get("flags", [])))


def _al2(text):
    scripts = "\n".join(_parts(text, "text/x-shellscript")).replace("\\\n", " ")
    calls = re.findall(r"^\s*/etc/eks/bootstrap\.sh (.*)$", scripts, re.MULTILINE)
    if not calls:
        raise KeyError("a call of /etc/eks/bootstrap.sh")
    name, *words = shlex.split(calls[0])
    options = dict(zip(words[::2], words[1::2], strict=True))
    boot = Boot(
        "al2",
        name,
        options["--apiserver-endpoint"],
        options["--b64-cluster-ca"],
        options.get("--local-disks") == "raid0",
    )
    return _with_flags(boot, options.get("--kubelet-extra-args", ""))


def _with_flags(boot, text):
    parser = argparse.ArgumentParser(exit_on_error=False, allow_abbrev=False, add_help=False)
    for name in ("node-labels", "register-with-taints", "kube-reserved", "system-reserved", "eviction-hard"):
        parser.add_argument(
            f"--{name}", action="extend", default=[], type=lambda value: [each for each in value.split(",") if each]
        )
    for name in ("max-pods", "pods-per-core"):
        parser.add_argument(f"--{name}", type=int)
    flags, _ = parser.parse_known_args(shlex.split(text))
    boot.labels.update(each.split("=", 1) for each in flags.node_labels)
    boot.taints += [
        _taint(*each.rsplit(":", 1)[0].partition("=")[::2], each.rsplit(":", 1)[-1])
        for each in flags.register_with_taints
    ]
    given = {
        "kubeReserved": dict(each.split("=") for each in flags.kube_reserved),
        "systemReserved": dict(each.split("=") for each in flags.system_reserved),
        "evictionHard": dict(each.split("<") for each in flags.eviction_hard),
        "maxPods": flags.max_pods,
        "podsPerCore": flags.pods_per_core,
    }
    boot.config.update({key: value for key, value in given.items() if value})
    return boot


def _bottlerocket(text):
    settings = tomli.loads(text)["settings"]
    own = settings["kubernetes"]
    raid0 = "ephemeral-storage" in str(settings.get("bootstrap-commands", ""))
    names = {
        "max-pods": "maxPods",
        "kube-reserved": "kubeReserved",
        "system-reserved": "systemReserved",
        "eviction-hard": "evictionHard",
    }
    config = {name: own[key] for key, name in names.items() if key in own}
    taints = [
        _taint(key, *each.rsplit(":", 1))
        for key, values in own.get("node-taints", {}).items()
        for each in ([values] if isinstance(values, str) else values)
    ]
    labels = own.get("node-labels", {})
    return Boot(
        "bottlerocket",
        own["cluster-name"],
        own["api-server"],
        own["cluster-certificate"],
        raid0,
        config,
        labels,
        taints,
    )


def _taint(key, value, effect):
    return {"key": key, "value": value, "effect": effect}
