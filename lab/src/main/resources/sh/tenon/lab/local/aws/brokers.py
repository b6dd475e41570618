"""Where the queues' messages are kept: in Moto, or upstream. Either way Moto has each queue's settings."""

import hashlib
import time
from collections import defaultdict

from moto.sqs.models import Queue

import upstream
from backends import sqs
from layer import kept

DEDUPLICATION_SECONDS = 300

seen = kept({})


def _add_message(queue, message):
    """Moto forgets a deduplication id once its message is deleted."""
    if queue.fifo_queue:
        key = (queue.name, message.deduplication_id)
        if time.time() - seen.get(key, 0) < DEDUPLICATION_SECONDS:
            return
        seen[key] = time.time()
    queue._messages.append(message)


Queue.add_message = _add_message


class InMoto:
    def send(self, queue, body):
        sqs.send_message(queue.name, body)

    def written(self, queue, delay):
        pass

    def take(self, queue, count):
        """Messages as ReceiveMessage gives them."""
        queue.pending_messages.difference_update([each for each in queue.pending_messages if each.visible])
        return [self._shown(each) for each in sqs.receive_message(queue.name, count, 0, int(queue.visibility_timeout))]

    def settle(self, queue, done):
        for message in [each for each in queue._messages if each.id in done]:
            queue._messages.remove(message)
            queue.pending_messages.discard(message)

    def redeliver(self, queue):
        for message in queue.pending_messages:
            message.visible_at = 0

    def visibility(self, queue):
        pass

    def due_times(self, queue):
        """When each message can next be received."""
        return [max(each.visible_at, each.delayed_until) / 1000 for each in queue._messages]

    def next_look(self, queue, now):
        return min((due + 0.002 for due in self.due_times(queue) if due + 0.002 > now), default=float("inf"))

    def bodies(self, queue):
        return [message.body for message in queue._messages]

    def purge(self, queue):
        sqs.purge_queue(queue.name)

    @staticmethod
    def _shown(message):
        attributes = {
            "ApproximateReceiveCount": str(message.approximate_receive_count),
            "SentTimestamp": str(message.sent_timestamp),
        }
        if message.group_id:
            attributes.update(MessageGroupId=message.group_id, MessageDeduplicationId=message.deduplication_id)
        return {
            "MessageId": message.id,
            "ReceiptHandle": message.receipt_handle,
            "Body": message.body,
            "MD5OfBody": hashlib.md5(message.body.encode()).hexdigest(),
            "Attributes": attributes,
        }


class Upstream:
    """Uses only SQS's API. That does not tell when a message falls due, so delays are noted as they pass by."""

    POLL_SECONDS = 0.25

    def __init__(self):
        self.delayed = defaultdict(list)
        self.unsettled = defaultdict(dict)
        self.empty_at = {}

    def send(self, queue, body):
        self._call(queue, "SendMessage", MessageBody=body)

    def written(self, queue, delay):
        self.empty_at.pop(queue.name, None)
        if delay:
            self.delayed[queue.name].append(time.time() + delay)

    def take(self, queue, count):
        if time.time() - self.empty_at.get(queue.name, 0) < self.POLL_SECONDS:
            return []
        messages = self._receive(queue, MaxNumberOfMessages=count)
        self.unsettled[queue.name].update({each["MessageId"]: each["ReceiptHandle"] for each in messages})
        if not messages:
            self.empty_at[queue.name] = time.time()
        return messages

    def settle(self, queue, done):
        for message_id in done:
            self._call(queue, "DeleteMessage", ReceiptHandle=self.unsettled[queue.name].pop(message_id))
        self.written(queue, 0)

    def redeliver(self, queue):
        for handle in self.unsettled.pop(queue.name, {}).values():
            url = upstream.queue_url(queue.name)
            upstream.discard("sqs", "ChangeMessageVisibility", QueueUrl=url, ReceiptHandle=handle, VisibilityTimeout=0)

    def visibility(self, queue):
        self._call(queue, "SetQueueAttributes", Attributes={"VisibilityTimeout": str(queue.visibility_timeout)})

    def due_times(self, queue):
        now = time.time()
        counts = self._call(queue, "GetQueueAttributes", AttributeNames=["All"])["Attributes"]
        ready, delayed, hidden = (
            int(counts["ApproximateNumberOfMessages" + it]) for it in ("", "Delayed", "NotVisible")
        )
        delays = self.delayed[queue.name] = sorted(self.delayed[queue.name])[-delayed:] if delayed else []
        return [now] * ready + delays + [now + int(queue.visibility_timeout)] * hidden

    def next_look(self, queue, now):
        return now + self.POLL_SECONDS

    def bodies(self, queue):
        return [each["Body"] for each in self._receive(queue, MaxNumberOfMessages=10, VisibilityTimeout=0)]

    def purge(self, queue):
        self._call(queue, "PurgeQueue")

    def _receive(self, queue, **params):
        return self._call(queue, "ReceiveMessage", MessageSystemAttributeNames=["All"], **params).get("Messages", [])

    @staticmethod
    def _call(queue, name, **params):
        return upstream.call("sqs", name, QueueUrl=upstream.queue_url(queue.name), **params)
