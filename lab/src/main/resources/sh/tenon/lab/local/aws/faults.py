"""Fails an AWS request before it is served: with an error that a test has injected, or as EC2 would.

EC2's own reasons are its request rate limits, its limit on filter values, and DryRun. The rate limits apply to Tenon's Lambda
functions, and not to the operator, whose access key the tests use.
"""

import time

from layer import OPERATOR, Fault, control, restored_on_reset
from wire import CREDENTIAL, Request

# Burst and refill per second, as EC2 documents them.
LIMITS = {"TerminateInstances": (100, 5), "CreateTags": (100, 10)}
READ_LIMIT, WRITE_LIMIT = (100, 20), (50, 5)
STATUSES = {"RequestLimitExceeded": 503, "InternalError": 500, "UnauthorizedOperation": 403, "AccessDenied": 403}

# By action: the tokens left, and when they were last refilled.
token_buckets: dict[str, tuple[float, float]] = restored_on_reset({})
# By action: the error code, and how many more requests get it.
injected_errors: dict[str, tuple[str, int]] = restored_on_reset({})
# Seconds added to each call of the functions, by service. The key "" is for all others.
delays: dict[str, float] = restored_on_reset({})
services_down: dict[str, bool] = restored_on_reset({})


@control
def delay(seconds: float, services: list[str]) -> None:
    delays.update(dict.fromkeys(services or [""], seconds))


@control
def take_down(services: list[str]) -> None:
    services_down.update(dict.fromkeys(services, True))


def wait(authorization: str) -> None:
    """Takes the time that the network and the service would. It is called without the lock, so that calls wait side by side."""
    scope = CREDENTIAL.search(authorization)
    if scope and scope[1] != OPERATOR:
        time.sleep(delays.get(scope[2], delays.get("", 0)))


@control
def fail(action: str, code: str, times: int) -> None:
    injected_errors[action] = (code, times)


def check(request: Request) -> None:
    if request.service in services_down and request.caller != OPERATOR:
        raise Fault("ServiceUnavailable", f"The lab was told to take {request.service} down", 503)
    code, times = injected_errors.get(request.action, ("", 0))
    if times:
        injected_errors[request.action] = (code, times - 1)
        raise Fault(code, f"The lab was told to fail {request.action}", STATUSES.get(code, 400))
    if request.service == "ec2" and request.caller != OPERATOR:
        burst, refill = LIMITS.get(request.action, READ_LIMIT if request.action.startswith("Describe") else WRITE_LIMIT)
        now = time.monotonic()
        tokens, refilled_at = token_buckets.get(request.action, (burst, now))
        tokens = min(burst, tokens + (now - refilled_at) * refill)
        if tokens < 1:
            raise Fault("RequestLimitExceeded", "Request limit exceeded.", 503)
        token_buckets[request.action] = (tokens - 1, now)
    if request.service == "ec2" and sum(len(each["Values"]) for each in request.params.get("Filters", [])) > 200:
        raise Fault("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
    if request.params.get("DryRun"):
        raise Fault("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)
