"""AWS's wire protocols, driven by botocore's models: requests to dicts, and dicts to replies."""

import json
import re
from datetime import datetime, timezone
from functools import cache
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

from moto.core.utils import get_service_model

from layer import Fault

QUERY_SERVICES = {"ec2", "iam", "sts", "cloudformation"}


class Request:
    """One signed call. The access key names the caller: a function's logical id, or the operator."""

    def __init__(self, method, path, headers, body):
        self.method, self.path, self.headers, self.body = method, path, headers, body
        scope = re.search(r"Credential=([^/]+)/\d+/[^/]+/([^/]+)/", headers.get("Authorization", ""))
        if not scope:
            raise Fault("MissingAuthenticationToken", "The request is not signed", 403)
        self.caller, self.service = scope.groups()
        if self.service in QUERY_SERVICES:
            form = dict(parse_qsl(body.decode(), keep_blank_values=True))
            self.action = form["Action"]
            shape = _operation(self.service, self.action).input_shape
            self.params = _read(shape, _nest(form), self.service == "ec2") if shape else {}
        elif self.service == "eks":
            self.action, self.params = _route(self.service, method, urlsplit(path).path)
            self.params.update(json.loads(body or "{}"))
        else:
            self.action = headers["X-Amz-Target"].split(".")[-1]
            self.params = json.loads(body or "{}")

    def reply(self, result):
        if self.service not in QUERY_SERVICES:
            return 200, {"Content-Type": "application/x-amz-json-1.1"}, json.dumps(result)
        shape = _operation(self.service, self.action).output_shape
        text = _xml(shape, result) if shape else ""
        if self.service != "ec2":
            text = f"<{self.action}Result>{text}</{self.action}Result>"
        return 200, {"Content-Type": "text/xml"}, f"<{self.action}Response>{text}</{self.action}Response>"

    def refuse(self, fault):
        if self.service not in QUERY_SERVICES:
            body = json.dumps({"__type": fault.code, "message": fault.message})
            return fault.status, {"x-amzn-ErrorType": fault.code}, body
        error = f"<Error><Code>{fault.code}</Code><Message>{escape(fault.message)}</Message></Error>"
        if self.service == "ec2":
            return fault.status, {}, f"<Response><Errors>{error}</Errors></Response>"
        return fault.status, {}, f"<ErrorResponse>{error}</ErrorResponse>"


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _operation(service, action):
    return get_service_model(service).operation_model(action)


@cache
def _routes(service):
    operations = [_operation(service, name) for name in get_service_model(service).operation_names]
    return [
        (each.name, each.http["method"], re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", each.http["requestUri"])))
        for each in operations
    ]


def _route(service, method, path):
    for name, verb, pattern in _routes(service):
        if verb == method and (found := pattern.fullmatch(path)):
            return name, {key: unquote(value) for key, value in found.groupdict().items()}
    raise Fault("UnknownOperationException", f"{method} {path}", 404)


def _nest(form):
    tree = {}
    for key, value in form.items():
        *parents, leaf = key.split(".")
        node = tree
        for part in parents:
            node = node.setdefault(part, {})
        node[leaf] = value
    return tree


def _read(shape, node, ec2):
    if shape.type_name == "structure":
        members = ((name, member, _query_name(name, member)) for name, member in shape.members.items())
        return {name: _read(member, node[key], ec2) for name, member, key in members if key in node}
    if shape.type_name == "list":
        items = (node if ec2 else node["member"]) if node else {}
        return [_read(shape.member, items[index], ec2) for index in sorted(items, key=int)]
    convert = {"integer": int, "long": int, "double": float, "float": float, "boolean": "true".__eq__}
    return convert.get(shape.type_name, str)(node)


def _query_name(name, member):
    name = member.serialization.get("queryName") or member.serialization.get("name", name)
    return name[0].upper() + name[1:]


def _xml(shape, value):
    if shape.type_name == "structure":
        members = shape.members
        known = ((name, item) for name, item in value.items() if name in members and item is not None)
        return "".join(_element(members[name], name, item) for name, item in known)
    if shape.type_name == "list":
        return "".join(_element(shape.member, "member", item) for item in value)
    if shape.type_name == "timestamp":
        return iso(value)
    return str(value).lower() if shape.type_name == "boolean" else escape(str(value))


def _element(shape, name, value):
    name = shape.serialization.get("name", name)
    return f"<{name}>{_xml(shape, value)}</{name}>"
