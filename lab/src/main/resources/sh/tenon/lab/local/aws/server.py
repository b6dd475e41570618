"""The lab's AWS endpoint: Moto, and a layer that behaves as AWS documents where Moto is more forgiving.

    server.py SETTINGS_JSON

Signed requests are AWS's. /lab/NAME calls one of the layer's controls, and /authenticate/CLUSTER reviews an EKS token.
"""

import gc
import json
import re
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from moto.core.model_instances import reset_model_data
from moto.core.utils import get_service_model

import account
import backends
import eks
import faults
import fleets
import journal
import layer
import nodes  # noqa: F401 (registers its controls)
import queues
import stacks  # noqa: F401 (registers its actions)
import upstream
from layer import OPERATOR, Fault, control, lock
from wire import Request, iso

# Changes by the operator that the functions' caches may hide.
CACHED_SERVICES = {"ec2", "iam", "eks", "ssm", "cloudformation"}
CHANGES = re.compile("Delete|Update|Remove|Modify|Put|CreateSubnet|CreateSecurityGroup")

trap = layer.kept({})
trap_sprung = threading.Condition(lock)


@control
def save():
    """Makes the present state the one that a reset returns to."""
    layer.changes.clear()
    layer.save()
    if upstream.serves("dynamodb"):
        for table in backends.dynamo.tables:
            upstream.save_table(table)
    gc.freeze()


@control
def reset():
    """Returns whether the functions must start cold."""
    outdated = bool(layer.changes)
    layer.restore()
    account.reset(outdated)
    queues.purge()
    upstream.restore_tables()
    reset_model_data()
    trap_sprung.notify_all()
    return outdated


@control
def clear_faults():
    for table in (faults.planned, fleets.shortages):
        table.clear()


@control
def set_trap(moment):
    """Catches the next CreateFleet from a function.

    BEFORE_LAUNCH and AFTER_LAUNCH leave it unanswered, and say whether EC2 acts on it. HELD answers once released.
    """
    trap["moment"] = moment


@control
def await_trap():
    trap_sprung.wait_for(lambda: "moment" not in trap)
    return trap.pop("sprung", False)


@control
def release_trap():
    trap.pop("holding", None)
    trap_sprung.notify_all()


def serve(request):
    at, known = time.time(), journal.context(request)
    try:
        faults.check(request)
        result = layer.actions.get((request.service, request.action), backends.forward)(request)
        reply = result if isinstance(result, tuple) else request.reply(result)
    except Fault as fault:
        reply = request.refuse(fault)
    error = ""
    if reply[0] >= 300:
        code = re.search(r'<Code>([^<]+)|"__type": "(?:[^"#]*#)?([^"]+)', str(reply[2]))
        error = code[1] or code[2] if code else str(reply[0])
    elif request.caller == OPERATOR and request.service in CACHED_SERVICES and CHANGES.match(request.action):
        layer.outdate_caches()
    journal.write(request, iso(at), known, error)
    return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            with lock:
                reply = self._route(body)
        except Fault as fault:
            reply = fault.status, {}, f"{fault.code}: {fault.message}"
        except Exception:  # A fault of the lab's own must reach whoever is waiting, and the log.
            traceback.print_exc()
            reply = 500, {}, traceback.format_exc()
        if reply:
            self._send(*reply)
        else:
            self.rfile.read(1)  # Returns when the caller has been killed.
            self.close_connection = True

    do_GET = do_POST = do_DELETE = answer

    def _route(self, body):
        _, kind, name, *_ = urlsplit(self.path).path.split("/") + [""]
        if kind == "lab":
            return 200, {}, json.dumps(layer.controls[name](*json.loads(body)), default=str)
        if kind == "authenticate":
            return 200, {"Content-Type": "application/json"}, json.dumps(eks.review(name, json.loads(body)))
        request = Request(self.command, self.path, self.headers, body)
        if "moment" not in trap or request.action != "CreateFleet" or request.caller == OPERATOR:
            return serve(request)
        moment = trap.pop("moment")
        reply = None if moment == "BEFORE_LAUNCH" else serve(request)
        trap["sprung"] = True
        trap_sprung.notify_all()
        if moment != "HELD":
            return None
        trap["holding"] = True
        trap_sprung.wait_for(lambda: "holding" not in trap)
        return reply

    def _send(self, status, headers, body):
        data = body if isinstance(body, bytes) else (body or "").encode()
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("status", "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()
        return True


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


if __name__ == "__main__":
    layer.settings.update(json.loads(sys.argv[1]))
    for service in ("ec2", "eks", "iam"):  # Loaded now, and not while a function waits.
        get_service_model(service)
    address = urlsplit(layer.settings["endpoint"])
    Server((address.hostname, address.port), Handler).serve_forever()
