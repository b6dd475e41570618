"""What the layer's modules share: the tables of handlers, one lock, and the state that a reset restores."""

import copy
import secrets
import threading

ACCOUNT = "123456789012"
REGION = "us-east-1"
OPERATOR = "operator"

# Held for the whole of every request, which makes each atomic. Moto's backends are not safe without it.
lock = threading.RLock()
actions = {}
controls = {}

_kept = []
_saved = []
_timers = set()


class Fault(Exception):
    """An error as AWS would return it."""

    def __init__(self, code, message, status=400):
        super().__init__(message)
        self.code, self.message, self.status = code, message, status


def action(service, name):
    """Serves an AWS action in Moto's place. The handler takes a Request and returns the result in the API's shape."""
    return lambda handler: actions.setdefault((service, name), handler)


def control(function):
    """Offers a function to the lab's Java side."""
    return controls.setdefault(function.__name__, function)


def kept(table, deep=False):
    """Has a reset put this dict back as it was when the lab became ready."""
    _kept.append((table, copy.deepcopy if deep else _copy_containers))
    return table


def _copy_containers(value):
    if isinstance(value, dict):
        copied = copy.copy(value)
        copied.update({key: _copy_containers(item) for key, item in value.items()})
        return copied
    return list(value) if isinstance(value, list) else value


def save():
    _saved[:] = [copier(table) for table, copier in _kept]


def restore():
    while _timers:
        _timers.pop().cancel()
    for (table, copier), saved in zip(_kept, _saved):
        table.clear()
        table.update(copier(saved))


def later(seconds, task):
    """Runs the task under the lock after a while, unless a reset comes first."""

    def run():
        with lock:
            if timer in _timers:
                _timers.remove(timer)
                task()

    timer = threading.Timer(seconds, run)
    timer.daemon = True
    _timers.add(timer)
    timer.start()


def new_id(prefix):
    return f"{prefix}-0{secrets.token_hex(8)}"


def arn(service, resource):
    return f"arn:aws:{service}:{'' if service == 'iam' else REGION}:{ACCOUNT}:{resource}"


# Where the lab's servers and files are. Filled in at start.
settings = {}

# Marked when a test changes what the functions may have cached, so that the reset starts them cold.
changes = kept({})


def outdate_caches():
    changes["cached"] = True
