"""SQS: long polls that sleep, and the receiving end of an event source mapping."""

import json
import threading
import time
from functools import cache

import brokers
import upstream
from backends import forward, sqs
from layer import REGION, action, control, lock

changed = threading.Condition(lock)
held = set()
batches_out = {}


@cache
def _broker():
    return brokers.Upstream() if upstream.serves("sqs") else brokers.InMoto()


def _queue(arn):
    return sqs.get_queue(arn.rsplit(":", 1)[1])


def _named_by(request):
    return sqs.queues.get(request.params["QueueUrl"].rsplit("/", 1)[1])


def _written(queue, delay=0):
    _broker().written(queue, delay)
    changed.notify_all()


def send(queue_arn, body):
    _broker().send(_queue(queue_arn), body)
    _written(_queue(queue_arn))


def purge():
    for queue in sqs.queues.values():
        _broker().purge(queue)


def _poll(queue, seconds, attempt):
    """Tries again whenever a message arrives or falls due, until the attempt yields something or time is up."""
    deadline = time.time() + seconds
    while True:
        now = time.time()
        if (found := attempt()) or now >= deadline:
            return found
        changed.wait(min(deadline, _broker().next_look(queue, now)) - now)


@action("sqs", "SendMessage")
@action("sqs", "ChangeMessageVisibility")
def write(request):
    reply = forward(request)
    if reply[0] == 200:
        _written(_named_by(request), request.params.get("DelaySeconds", 0))
    return reply


@action("sqs", "ReceiveMessage")
def receive_message(request):
    if queue := _named_by(request):
        patience = request.params.get("WaitTimeSeconds", 0)
        _poll(queue, patience, lambda: any(due <= time.time() for due in _broker().due_times(queue)))
    request.body = json.dumps({**request.params, "WaitTimeSeconds": 0}).encode()
    return forward(request)


@control
def receive(queue_arn, count):
    """The next batch as Lambda's records, or none after 20 seconds. A batch must be settled."""
    queue = _queue(queue_arn)
    messages = _poll(queue, 20, lambda: [] if queue_arn in held else _broker().take(queue, count))
    batches_out[queue_arn] = batches_out.get(queue_arn, 0) + bool(messages)
    return [
        {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message["Attributes"],
            "messageAttributes": {},
            "md5OfBody": message["MD5OfBody"],
            "eventSource": "aws:sqs",
            "eventSourceARN": queue_arn,
            "awsRegion": REGION,
        }
        for message in messages
    ]


@control
def settle(queue_arn, done):
    """Ends a batch by deleting the messages with these ids. The others come back when their visibility runs out."""
    batches_out[queue_arn] -= 1
    changed.notify_all()
    _broker().settle(_queue(queue_arn), done)


@control
def hold(queue_arn, on):
    """Stops or resumes deliveries. Stopping waits for the batches that are out."""
    (held.add if on else held.discard)(queue_arn)
    changed.notify_all()
    changed.wait_for(lambda: not on or not batches_out.get(queue_arn))


@control
def visibility(queue_arn, seconds):
    _queue(queue_arn).visibility_timeout = seconds
    _broker().visibility(_queue(queue_arn))


@control
def redeliver(queue_arn):
    """Ends the visibility timeout of the messages that failed, unless a batch is out."""
    if not batches_out.get(queue_arn):
        _broker().redeliver(_queue(queue_arn))
        _written(_queue(queue_arn))


@control
def busy(queue_arn, within):
    """Whether a batch is out, or a message is due within so many seconds."""
    if batches_out.get(queue_arn):
        return True
    return any(due < time.time() + within for due in _broker().due_times(_queue(queue_arn)))


@control
def dead_letters():
    targets = [queue.dead_letter_queue for queue in sqs.queues.values() if queue.dead_letter_queue]
    return [body for queue in targets for body in _broker().bodies(queue)]
