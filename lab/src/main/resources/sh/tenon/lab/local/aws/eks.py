"""EKS: clusters, access entries, and the check of the tokens that callers present to an API server."""

import base64
import calendar
import hashlib
import hmac
import time
from urllib.parse import parse_qsl, quote, urlsplit

import account
from layer import OPERATOR, Fault, action, arn, control, kept, outdate_caches

TOKEN_PREFIX = "k8s-aws-v1."
TOKEN_SECONDS = 900

clusters = kept({})
entries = kept({})
# The role behind each function's access key.
roles = kept({})


@control
def create_cluster(name, endpoint, ca, version, service_cidr):
    entries[name] = {}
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
def delete_cluster(name):
    del clusters[name], entries[name]
    outdate_caches()


@control
def cluster_version(name, version):
    clusters[name]["version"] = version
    outdate_caches()


def _cluster(name):
    if name not in clusters:
        raise Fault("ResourceNotFoundException", f"No cluster found for name: {name}.", 404)
    return name


def _entry(params):
    entry = entries[_cluster(params["name"])].get(params["principalArn"])
    if not entry:
        raise Fault("ResourceNotFoundException", "The specified access entry could not be found.", 404)
    return entry


def add_entry(cluster, principal, kind, username, groups):
    if principal in entries[_cluster(cluster)]:
        raise Fault(
            "ResourceInUseException", "The specified access entry resource is already in use on this cluster.", 409
        )
    entries[cluster][principal] = {
        "clusterName": cluster,
        "principalArn": principal,
        "type": kind or "STANDARD",
        "username": username or principal,
        "kubernetesGroups": groups or [],
    }
    return entries[cluster][principal]


@action("eks", "DescribeCluster")
def describe_cluster(request):
    return {"cluster": clusters[_cluster(request.params["name"])]}


@action("eks", "ListClusters")
def list_clusters(_):
    return {"clusters": sorted(clusters)}


@action("eks", "CreateAccessEntry")
def create_entry(request):
    fields = ("name", "principalArn", "type", "username", "kubernetesGroups")
    return {"accessEntry": add_entry(*map(request.params.get, fields))}


@action("eks", "DescribeAccessEntry")
def describe_entry(request):
    return {"accessEntry": _entry(request.params)}


@action("eks", "ListAccessEntries")
def list_entries(request):
    return {"accessEntries": sorted(entries[_cluster(request.params["name"])])}


@action("eks", "DeleteAccessEntry")
def delete_entry(request):
    del entries[request.params["name"]][_entry(request.params)["principalArn"]]
    return {}


def review(cluster, token_review):
    """Answers the API server's TokenReview. The operator made the cluster, and so is its administrator."""
    caller = _signer(cluster, token_review["spec"]["token"]) if cluster in clusters else None
    entry = entries.get(cluster, {}).get(roles.get(caller))
    if caller == OPERATOR:
        entry = {"username": OPERATOR, "kubernetesGroups": ["system:masters"]}
    status = {"authenticated": bool(entry)}
    if entry:
        status["user"] = {"username": entry["username"], "groups": entry["kubernetesGroups"]}
    return {"apiVersion": token_review["apiVersion"], "kind": "TokenReview", "status": status}


def _signer(cluster, token):
    """Who signed this GetCallerIdentity URL for this cluster lately, as STS would say. A lab key is its own secret."""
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
    return (
        caller if valid and token.startswith(TOKEN_PREFIX) and age < TOKEN_SECONDS and key.hex() == signature else None
    )
