"""Emulates EKS: clusters, access entries, and the authentication of the tokens that callers present to a Kubernetes API server.

A cluster here is only a record. The lab's Java code runs the API server, and registers it with `create_cluster`.
"""

import base64
import calendar
import hashlib
import hmac
import time
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

import account
from layer import OPERATOR, Fault, Json, action, arn, control, mark_caches_stale, restored_on_reset
from wire import Request

TOKEN_PREFIX = "k8s-aws-v1."
TOKEN_SECONDS = 900

clusters: dict[str, Json] = restored_on_reset({})
# By cluster name, and then by principal ARN.
access_entries: dict[str, dict[str, Json]] = restored_on_reset({})
# By cluster ARN.
zonal_shifts: dict[str, list[Json]] = restored_on_reset({})
# The role ARN of each Lambda function, by its access key.
function_roles: dict[str, str] = restored_on_reset({})


@control
def create_cluster(name: str, endpoint: str, ca: str, version: str, service_cidr: str) -> None:
    access_entries[name] = {}
    clusters[name] = {
        "name": name,
        "arn": arn("eks", f"cluster/{name}"),
        "createdAt": round(time.time(), 3),
        "status": "ACTIVE",
        "version": version,
        "endpoint": endpoint,
        "certificateAuthority": {"data": base64.b64encode(ca.encode()).decode()},
        "kubernetesNetworkConfig": {"ipFamily": "ipv4", "serviceIpv4Cidr": service_cidr},
        "resourcesVpcConfig": {
            **account.network,
            "endpointPublicAccess": True,
            "endpointPrivateAccess": False,
            "publicAccessCidrs": ["0.0.0.0/0"],
        },
        "accessConfig": {"authenticationMode": "API"},
    }


@control
def delete_cluster(name: str) -> None:
    del clusters[name], access_entries[name]
    mark_caches_stale()


@control
def cluster_version(name: str, version: str) -> None:
    clusters[name]["version"] = version
    mark_caches_stale()


@control
def zonal_shift(name: str, away_from: list[str]) -> None:
    clusters[name]["zonalShiftConfig"] = {"enabled": True}
    shifts = [{"appliedStatus": "APPLIED", "awayFrom": zone, "expiryTime": time.time() + 3600} for zone in away_from]
    zonal_shifts[clusters[name]["arn"]] = shifts


@action("arc-zonal-shift", "GetManagedResource")
def get_managed_resource(request: Request) -> Json:
    shifts = zonal_shifts.get(request.params["resourceIdentifier"])
    if shifts is None:
        raise Fault("ResourceNotFoundException", "The resource is not registered for zonal shift.", 404)
    return {"arn": request.params["resourceIdentifier"], "zonalShifts": shifts, "autoshifts": []}


def _require_cluster(name: str) -> str:
    if name not in clusters:
        raise Fault("ResourceNotFoundException", f"No cluster found for name: {name}.", 404)
    return name


def _require_access_entry(params: Json) -> Json:
    entry = access_entries[_require_cluster(params["name"])].get(params["principalArn"])
    if not entry:
        raise Fault("ResourceNotFoundException", "The specified access entry could not be found.", 404)
    return entry


def add_access_entry(cluster: str, principal: str, entry_type: str | None, username: str | None, groups: list[str] | None) -> Json:
    if principal in access_entries[_require_cluster(cluster)]:
        raise Fault("ResourceInUseException", "The specified access entry resource is already in use on this cluster.", 409)
    access_entries[cluster][principal] = {
        "clusterName": cluster,
        "principalArn": principal,
        "type": entry_type or "STANDARD",
        "username": username or principal,
        "kubernetesGroups": groups or [],
    }
    return access_entries[cluster][principal]


@action("eks", "DescribeCluster")
def describe_cluster(request: Request) -> Json:
    return {"cluster": clusters[_require_cluster(request.params["name"])]}


@action("eks", "ListClusters")
def list_clusters(_: Request) -> Json:
    return {"clusters": sorted(clusters)}


@action("eks", "CreateAccessEntry")
def create_entry(request: Request) -> Json:
    arguments: list[Any] = [request.params.get(key) for key in ("name", "principalArn", "type", "username", "kubernetesGroups")]
    return {"accessEntry": add_access_entry(*arguments)}


@action("eks", "DescribeAccessEntry")
def describe_entry(request: Request) -> Json:
    return {"accessEntry": _require_access_entry(request.params)}


@action("eks", "ListAccessEntries")
def list_entries(request: Request) -> Json:
    return {"accessEntries": sorted(access_entries[_require_cluster(request.params["name"])])}


@action("eks", "DeleteAccessEntry")
def delete_entry(request: Request) -> Json:
    del access_entries[request.params["name"]][_require_access_entry(request.params)["principalArn"]]
    return {}


def review_token(cluster: str, token_review: Json) -> Json:
    """Answers the API server's TokenReview. The operator made the cluster, and so is its administrator."""
    caller = _signer(cluster, token_review["spec"]["token"]) if cluster in clusters else None
    entry = access_entries.get(cluster, {}).get(function_roles[caller]) if caller in function_roles else None
    if caller == OPERATOR:
        entry = {"username": OPERATOR, "kubernetesGroups": ["system:masters"]}
    status: Json = {"authenticated": bool(entry)}
    if entry:
        status["user"] = {"username": entry["username"], "groups": entry["kubernetesGroups"]}
    return {"apiVersion": token_review["apiVersion"], "kind": "TokenReview", "status": status}


def _signer(cluster: str, token: str) -> str | None:
    """Who signed this GetCallerIdentity URL for this cluster lately, as STS would say. In the lab, an access key is also its secret key."""
    try:
        url = urlsplit(base64.urlsafe_b64decode(token.removeprefix(TOKEN_PREFIX) + "==").decode())
        query = dict(parse_qsl(url.query))
        signature = query.pop("X-Amz-Signature")
        caller, scope = query["X-Amz-Credential"].split("/", 1)
        age = time.time() - calendar.timegm(time.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ"))
        valid = query["Action"] == "GetCallerIdentity" and int(query["X-Amz-Expires"]) <= TOKEN_SECONDS
    except (KeyError, ValueError):
        return None
    canonical = [
        "GET",
        url.path or "/",
        "&".join(f"{key}={quote(value, safe='')}" for key, value in sorted(query.items())),
        f"host:{url.netloc}\nx-k8s-aws-id:{cluster}\n",
        "host;x-k8s-aws-id",
        hashlib.sha256().hexdigest(),
    ]
    text = ["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, hashlib.sha256("\n".join(canonical).encode()).hexdigest()]
    key = f"AWS4{caller}".encode()
    for part in [*scope.split("/"), "\n".join(text)]:
        key = hmac.digest(key, part.encode(), "sha256")
    return caller if valid and token.startswith(TOKEN_PREFIX) and age < TOKEN_SECONDS and key.hex() == signature else None
