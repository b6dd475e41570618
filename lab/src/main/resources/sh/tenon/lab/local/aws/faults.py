"""What goes wrong before a request is served: EC2's limits, and the errors that a test asks for."""

import time

from layer import OPERATOR, Fault, control, kept

# Burst and refill per second, as EC2 documents them.
LIMITS = {"TerminateInstances": (100, 5), "CreateTags": (100, 10)}
READ_LIMIT, WRITE_LIMIT = (100, 20), (50, 5)
STATUSES = {"RequestLimitExceeded": 503, "InternalError": 500, "UnauthorizedOperation": 403, "AccessDenied": 403}

buckets = kept({})
planned = kept({})


@control
def fail(action, code, times):
    planned[action] = [code, times]


def check(request):
    code, times = planned.get(request.action, (None, 0))
    if times:
        planned[request.action][1] -= 1
        raise Fault(code, f"The lab was told to fail {request.action}", STATUSES.get(code, 400))
    if request.service == "ec2" and request.caller != OPERATOR:
        burst, refill = LIMITS.get(request.action, READ_LIMIT if request.action.startswith("Describe") else WRITE_LIMIT)
        now = time.monotonic()
        tokens, counted = buckets.get(request.action, (burst, now))
        tokens = min(burst, tokens + (now - counted) * refill)
        if tokens < 1:
            raise Fault("RequestLimitExceeded", "Request limit exceeded.", 503)
        buckets[request.action] = (tokens - 1, now)
    if request.service == "ec2" and sum(len(each["Values"]) for each in request.params.get("Filters", [])) > 200:
        raise Fault("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
    if request.params.get("DryRun"):
        raise Fault("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)
