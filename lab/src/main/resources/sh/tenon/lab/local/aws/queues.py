"""SQS: deduplication that remembers, and long polls that sleep. Also the receiving end of an event source mapping."""

import hashlib
import json
import threading
import time

from moto.sqs.models import Queue

from backends import forward, sqs
from layer import REGION, action, control, kept, lock

DEDUPLICATION_SECONDS = 300

changed = threading.Condition(lock)
seen = kept({})
held = set()
batches_out = {}


def _add_message(queue, message):
    if queue.fifo_queue:
        key = (queue.name, message.deduplication_id)
        if time.time() - seen.get(key, 0) < DEDUPLICATION_SECONDS:
            return
        seen[key] = time.time()
    queue._messages.append(message)
    changed.notify_all()


Queue.add_message = _add_message


def send(queue_arn, body):
    sqs.send_message(_name(queue_arn), body)


def purge():
    for name in sqs.queues:
        sqs.purge_queue(name)


def _name(queue_arn):
    return queue_arn.rsplit(":", 1)[1]


def _due_at(message):
    return max(message.visible_at, message.delayed_until) / 1000


def _poll(queue, seconds, attempt):
    """Tries again whenever a message arrives or falls due, until the attempt yields something or time is up."""
    deadline = time.time() + seconds
    while True:
        now = time.time()
        if (found := attempt()) or now >= deadline:
            return found
        due = [_due_at(message) + 0.002 for message in queue._messages if _due_at(message) + 0.002 > now]
        changed.wait(min([deadline, *due]) - now)


@action("sqs", "ReceiveMessage")
def receive_message(request):
    queue = sqs.queues.get(request.params["QueueUrl"].rsplit("/", 1)[1])
    if queue:
        _poll(queue, request.params.get("WaitTimeSeconds", 0), lambda: queue.messages)
    request.body = json.dumps({**request.params, "WaitTimeSeconds": 0}).encode()
    return forward(request)


@control
def receive(queue_arn, count):
    """The next batch as Lambda's records, or none after 20 seconds. A batch must be settled."""
    queue = sqs.get_queue(_name(queue_arn))

    def attempt():
        queue.pending_messages.difference_update([each for each in queue.pending_messages if each.visible])
        return [] if queue_arn in held else sqs.receive_message(queue.name, count, 0, int(queue.visibility_timeout))

    messages = _poll(queue, 20, attempt)
    batches_out[queue_arn] = batches_out.get(queue_arn, 0) + bool(messages)
    return [_record(queue, message) for message in messages]


def _record(queue, message):
    attributes = {
        "ApproximateReceiveCount": str(message.approximate_receive_count),
        "SentTimestamp": str(message.sent_timestamp),
    }
    if queue.fifo_queue:
        attributes.update(MessageGroupId=message.group_id, MessageDeduplicationId=message.deduplication_id)
    return {
        "messageId": message.id,
        "receiptHandle": message.receipt_handle,
        "body": message.body,
        "attributes": attributes,
        "messageAttributes": {},
        "md5OfBody": hashlib.md5(message.body.encode()).hexdigest(),
        "eventSource": "aws:sqs",
        "eventSourceARN": queue.queue_arn,
        "awsRegion": REGION,
    }


@control
def settle(queue_arn, done):
    """Ends a batch by deleting the messages with these ids. The others come back when their visibility runs out."""
    queue = sqs.get_queue(_name(queue_arn))
    for message in [each for each in queue._messages if each.id in done]:
        queue._messages.remove(message)
        queue.pending_messages.discard(message)
    batches_out[queue_arn] -= 1
    changed.notify_all()


@control
def hold(queue_arn, on):
    """Stops or resumes deliveries. Stopping waits for the batches that are out."""
    (held.add if on else held.discard)(queue_arn)
    changed.notify_all()
    changed.wait_for(lambda: not on or not batches_out.get(queue_arn))


@control
def visibility(queue_arn, seconds):
    sqs.get_queue(_name(queue_arn)).visibility_timeout = seconds


@control
def redeliver(queue_arn):
    """Ends the visibility timeout of the messages that failed, unless a batch is out."""
    if not batches_out.get(queue_arn):
        for message in sqs.get_queue(_name(queue_arn)).pending_messages:
            message.visible_at = 0
        changed.notify_all()


@control
def busy(queue_arn, within):
    """Whether a batch is out, or a message is due within so many seconds."""
    messages = sqs.get_queue(_name(queue_arn))._messages
    return bool(batches_out.get(queue_arn)) or any(_due_at(each) < time.time() + within for each in messages)


@control
def dead_letters():
    targets = [queue.dead_letter_queue for queue in sqs.queues.values() if queue.dead_letter_queue]
    return [message.body for queue in targets for message in queue._messages]
