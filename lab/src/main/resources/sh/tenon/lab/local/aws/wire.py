"""Parses signed AWS requests into dicts, and serializes results and errors into HTTP replies.

botocore's service models give the shapes. EC2, IAM, STS and CloudFormation use the query protocol with XML replies, EKS uses
REST with JSON, and the other services use JSON with an X-Amz-Target header.
"""

import json
import re
from collections.abc import Callable
from datetime import datetime, timezone
from email.message import Message
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

from botocore.model import OperationModel, Shape
from moto.core.utils import get_service_model

from layer import Fault, Json, Reply

QUERY_SERVICES = {"ec2", "iam", "sts", "cloudformation"}
# The access key and the service, in an Authorization header.
CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/[^/]+/([^/]+)/")


class Request:
    """One signed call. The access key names the caller: a Lambda function's logical id, or "operator" for tests and people."""

    def __init__(self, method: str, path: str, headers: Message, body: bytes) -> None:
        self.method, self.path, self.headers, self.body = method, path, headers, body
        scope = CREDENTIAL.search(headers.get("Authorization", ""))
        if not scope:
            raise Fault("MissingAuthenticationToken", "The request is not signed", 403)
        self.params: Json
        self.caller, self.service = scope.groups()
        if self.service in QUERY_SERVICES:
            form = dict(parse_qsl(body.decode(), keep_blank_values=True))
            self.action = form["Action"]
            shape = _operation(self.service, self.action).input_shape
            self.params = _read_params(shape, _nest_form(form), self.service == "ec2") if shape else {}
        elif self.service in ("eks", "arc-zonal-shift"):
            self.action, self.params = _route(self.service, method, urlsplit(path).path)
            self.params.update(json.loads(body or "{}"))
        elif self.service == "lambda":
            self.action, self.params = "GetAccountSettings" if "/account-settings" in path else path, {}
        else:
            self.action = headers["X-Amz-Target"].split(".")[-1]
            self.params = json.loads(body or "{}")

    def reply(self, result: Json) -> Reply:
        if self.service not in QUERY_SERVICES:
            return 200, {"Content-Type": "application/x-amz-json-1.1"}, json.dumps(result)
        shape = _operation(self.service, self.action).output_shape
        text = _xml(shape, result) if shape else ""
        if self.service != "ec2":
            text = f"<{self.action}Result>{text}</{self.action}Result>"
        return 200, {"Content-Type": "text/xml"}, f"<{self.action}Response>{text}</{self.action}Response>"

    def error_reply(self, fault: Fault) -> Reply:
        if self.service not in QUERY_SERVICES:
            body = json.dumps({"__type": fault.code, "message": fault.message})
            return fault.status, {"x-amzn-ErrorType": fault.code}, body
        error = f"<Error><Code>{fault.code}</Code><Message>{escape(fault.message)}</Message></Error>"
        if self.service == "ec2":
            return fault.status, {}, f"<Response><Errors>{error}</Errors></Response>"
        return fault.status, {}, f"<ErrorResponse>{error}</ErrorResponse>"


def iso_timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _operation(service: str, action: str) -> OperationModel:
    return get_service_model(service).operation_model(action)


@cache
def _routes(service: str) -> list[tuple[str, str, re.Pattern[str]]]:
    operations = [_operation(service, name) for name in get_service_model(service).operation_names]
    return [
        (each.name, each.http["method"], re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", each.http["requestUri"]))) for each in operations
    ]


def _route(service: str, method: str, path: str) -> tuple[str, Json]:
    for name, verb, pattern in _routes(service):
        if verb == method and (found := pattern.fullmatch(path)):
            return name, {key: unquote(value) for key, value in found.groupdict().items()}
    raise Fault("UnknownOperationException", f"{method} {path}", 404)


def _nest_form(form: dict[str, str]) -> Json:
    tree: Json = {}
    for key, value in form.items():
        *parents, leaf = key.split(".")
        node = tree
        for part in parents:
            node = node.setdefault(part, {})
        node[leaf] = value
    return tree


def _read_params(shape: Shape, node: Any, ec2: bool) -> Any:
    if shape.type_name == "structure":
        members = ((name, member, _query_name(name, member)) for name, member in shape.members.items())
        return {name: _read_params(member, node[key], ec2) for name, member, key in members if key in node}
    if shape.type_name == "list":
        items = (node if ec2 else node["member"]) if node else {}
        return [_read_params(shape.member, items[index], ec2) for index in sorted(items, key=int)]
    convert: dict[str, Callable[[str], object]] = {"integer": int, "long": int, "double": float, "float": float, "boolean": "true".__eq__}
    return convert.get(shape.type_name, str)(node)


def _query_name(name: str, member: Shape) -> str:
    name = member.serialization.get("queryName") or member.serialization.get("name", name)
    return name[0].upper() + name[1:]


def _xml(shape: Shape, value: Any) -> str:
    if shape.type_name == "structure":
        members = shape.members
        present = ((name, item) for name, item in value.items() if name in members and item is not None)
        return "".join(_element(members[name], name, item) for name, item in present)
    if shape.type_name == "list":
        return "".join(_element(shape.member, "member", item) for item in value)
    if shape.type_name == "timestamp":
        return iso_timestamp(value)
    return str(value).lower() if shape.type_name == "boolean" else escape(str(value))


def _element(shape: Shape, name: str, value: Any) -> str:
    name = shape.serialization.get("name", name)
    return f"<{name}>{_xml(shape, value)}</{name}>"
