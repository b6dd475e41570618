"""Another emulator, which serves SQS, DynamoDB and EventBridge's rules in Moto's place if the settings name one."""

import json
import urllib.request
from urllib.error import HTTPError

from layer import ACCOUNT, REGION, Fault, settings

TARGETS = {"dynamodb": "DynamoDB_20120810", "events": "AWSEvents", "sqs": "AmazonSQS"}

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_saved_items = {}


def serves(service):
    return bool(settings["upstream"]) and service in TARGETS


def send(service, name, body):
    """Its reply: status, headers and body. Emulators check no signature, and take the access key for the account."""
    headers = {
        "Authorization": f"AWS4-HMAC-SHA256 Credential={ACCOUNT}/20260101/{REGION}/{service}/aws4_request,"
        " SignedHeaders=host, Signature=none",
        "Content-Type": "application/x-amz-json-1." + ("1" if service == "events" else "0"),
        "X-Amz-Target": f"{TARGETS[service]}.{name}",
    }
    try:
        reply = _opener.open(urllib.request.Request(settings["upstream"], body, headers), timeout=60)
    except HTTPError as error:
        reply = error
    except OSError as error:
        raise Fault("ServiceUnavailable", f"{settings['upstream']} does not answer: {error}", 503) from error
    with reply:
        wanted = {key: value for key, value in reply.headers.items() if key.lower().startswith(("x-amz", "content-t"))}
        return reply.status, wanted, reply.read().decode()


def call(service, name, **params):
    status, _, body = send(service, name, json.dumps(params).encode())
    if status != 200:
        raise Fault("ValidationError", f"{settings['upstream']} refused {service}:{name}: {body}")
    return json.loads(body or "{}")


def discard(service, name, **params):
    """Makes a call whose failure is of no account, such as removing what an earlier lab may have left."""
    send(service, name, json.dumps(params).encode())


def queue_url(name):
    return f"{settings['endpoint']}/{ACCOUNT}/{name}"


def save_table(name):
    _saved_items[name] = _scan(name)


def restore_tables():
    for name, saved in _saved_items.items():
        for item in _scan(name):
            call("dynamodb", "DeleteItem", TableName=name, Key={"pk": item["pk"], "sk": item["sk"]})
        for item in saved:
            call("dynamodb", "PutItem", TableName=name, Item=item)


def _scan(name, **start):
    page = call("dynamodb", "Scan", TableName=name, ConsistentRead=True, **start)
    more = _scan(name, ExclusiveStartKey=page["LastEvaluatedKey"]) if "LastEvaluatedKey" in page else []
    return page["Items"] + more
