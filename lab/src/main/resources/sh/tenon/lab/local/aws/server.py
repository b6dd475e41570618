"""The HTTP server of the lab's AWS emulator: Moto, and a layer that behaves as AWS documents where Moto is more forgiving.

    server.py SETTINGS_JSON

It serves three kinds of request:

- A signed request is a call of an AWS API. It goes to the handler marked `@action` for it, or else to Moto.
- /lab/NAME calls the function of that name that is marked `@control`, with a JSON array of arguments. The lab's Java code uses it.
- /authenticate/CLUSTER answers a Kubernetes API server's TokenReview of an EKS token.

"The functions" are Tenon's Lambda functions. "The operator" is the access key that tests and people use.
"""

import gc
import json
import re
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from moto.core.model_instances import reset_model_data
from moto.core.utils import get_service_model

import account
import backends
import capacity  # noqa: F401 (registers its actions)
import eks
import faults
import fleets
import journal
import layer
import nodes  # noqa: F401 (registers its controls)
import queues
import stacks  # noqa: F401 (registers its actions)
import upstream
from layer import OPERATOR, Fault, Json, Reply, control, lock
from wire import Request, iso_timestamp

# Changes by the operator that the functions' caches may hide.
CACHED_SERVICES = {"ec2", "iam", "eks", "ssm", "cloudformation"}
MODIFYING_ACTIONS = re.compile("Delete|Update|Remove|Modify|Put|CreateSubnet|CreateSecurityGroup")

# The keys are "moment" until a CreateFleet is intercepted, then "intercepted", and "holding" while its reply is withheld.
interception: Json = layer.restored_on_reset({})
interception_changed = threading.Condition(lock)


@control
def save() -> None:
    """Makes the present state the one that a reset returns to."""
    layer.cache_state.clear()
    layer.save()
    if upstream.serves("dynamodb"):
        for table in backends.dynamo.tables:
            upstream.save_table(table)
    gc.freeze()


@control
def reset() -> bool:
    """Restores the saved state. Returns whether the functions need a cold start, to drop their caches."""
    caches_stale = bool(layer.cache_state)
    layer.restore()
    account.reset(caches_stale)
    queues.purge()
    upstream.restore_tables()
    reset_model_data()
    interception_changed.notify_all()
    return caches_stale


@control
def clear_faults() -> None:
    for table in (faults.injected_errors, faults.delays, faults.services_down, fleets.launch_errors):
        table.clear()


@control
def set_trap(moment: str) -> None:
    """Intercepts the next CreateFleet from a function.

    BEFORE_LAUNCH and AFTER_LAUNCH leave it unanswered, and say whether EC2 acts on it. HELD answers after `release_trap`.
    """
    interception["moment"] = moment


@control
def await_trap() -> bool:
    """Waits for the interception. Returns false if a reset came first."""
    interception_changed.wait_for(lambda: "moment" not in interception)
    return bool(interception.pop("intercepted", False))


@control
def release_trap() -> None:
    interception.pop("holding", None)
    interception_changed.notify_all()


def serve(request: Request) -> Reply:
    at, context = time.time(), journal.context(request)
    try:
        faults.check(request)
        result = layer.actions.get((request.service, request.action), backends.forward)(request)
        reply = result if isinstance(result, tuple) else request.reply(result)
    except Fault as fault:
        reply = request.error_reply(fault)
    error = ""
    if reply[0] >= 300:
        code = re.search(r'<Code>([^<]+)|"__type": "(?:[^"#]*#)?([^"]+)', str(reply[2]))
        error = code[1] or code[2] if code else str(reply[0])
    elif request.caller == OPERATOR and request.service in CACHED_SERVICES and MODIFYING_ACTIONS.match(request.action):
        layer.mark_caches_stale()
    journal.write(request, iso_timestamp(at), context, error)
    return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        faults.wait(self.headers.get("Authorization", ""))
        try:
            with lock:
                reply = self._route(body)
        except Fault as fault:
            reply = fault.status, {}, f"{fault.code}: {fault.message}"
        except Exception:  # A bug in the lab must reach whoever is waiting, and the log.
            traceback.print_exc()
            reply = 500, {}, traceback.format_exc()
        if reply:
            self._send(*reply)
        else:
            self.rfile.read(1)  # Returns when the caller has been killed.
            self.close_connection = True

    do_GET = do_POST = do_DELETE = respond

    def _route(self, body: bytes) -> Reply | None:
        _, kind, name, *_ = urlsplit(self.path).path.split("/") + [""]
        if kind == "lab":
            return 200, {}, json.dumps(layer.controls[name](*json.loads(body)), default=str)
        if kind == "authenticate":
            return 200, {"Content-Type": "application/json"}, json.dumps(eks.review_token(name, json.loads(body)))
        request = Request(self.command, self.path, self.headers, body)
        if "moment" not in interception or request.action != "CreateFleet" or request.caller == OPERATOR:
            return serve(request)
        moment = interception.pop("moment")
        reply = None if moment == "BEFORE_LAUNCH" else serve(request)
        interception["intercepted"] = True
        interception_changed.notify_all()
        if moment != "HELD":
            return None
        interception["holding"] = True
        interception_changed.wait_for(lambda: "holding" not in interception)
        return reply

    def _send(self, status: int, headers: Mapping[str, str], body: str | bytes | None) -> None:
        data = body if isinstance(body, bytes) else (body or "").encode()
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("status", "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


if __name__ == "__main__":
    layer.settings.update(json.loads(sys.argv[1]))
    for service in ("ec2", "eks", "iam"):  # Loaded now, and not while a function waits.
        get_service_model(service)
    address = urlsplit(layer.settings["endpoint"])
    assert address.hostname and address.port is not None, "The endpoint needs a host and a port"
    Server((address.hostname, address.port), Handler).serve_forever()
