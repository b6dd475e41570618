"""CloudFormation for Tenon's two templates. Moto's fails on their aliases and skips their access entries."""

import time
import uuid

import resources
import templates
from layer import Fault, action, arn, control, kept

# By id, deleted ones included. Keys in lower case are the lab's own, and no reply has them.
stacks = kept({})


def _live():
    return [each for each in stacks.values() if each["StackStatus"] != "DELETE_COMPLETE"]


def _find(name):
    return stacks.get(name) or next((each for each in _live() if each["StackName"] == name), None)


def _get(name):
    if not _find(name):
        raise Fault("ValidationError", f"Stack with id {name} does not exist")
    return _find(name)


def _exports():
    return {
        each["ExportName"]: each["OutputValue"] for stack in _live() for each in stack["Outputs"] if each["ExportName"]
    }


def _conclude(stack, status, logical_id=None, failed=None, reason=None):
    event = {"StackId": stack["StackId"], "StackName": stack["StackName"], "Timestamp": time.time()}
    if failed:
        cause = {"LogicalResourceId": logical_id, "ResourceStatus": failed, "ResourceStatusReason": reason}
        stack["events"].insert(0, {**event, "EventId": str(uuid.uuid4()), **cause})
    own = {
        "LogicalResourceId": stack["StackName"],
        "ResourceType": "AWS::CloudFormation::Stack",
        "ResourceStatus": status,
    }
    stack["events"].insert(0, {**event, "EventId": str(uuid.uuid4()), **own})
    stack.update(StackStatus=status, StackStatusReason=reason)


class _Deployment:
    """Brings a stack's resources in line with a template, each after those that it refers to."""

    def __init__(self, stack, text, values):
        self.stack, self.text, self.values = stack, text, values
        self.template = templates.parse(text)
        self.resolver = templates.Resolver(self.template, {**stack, "values": values}, self._resource, _exports())
        self.done = set()
        self.current = None

    def run(self):
        for logical_id, declaration in self.template["Resources"].items():
            if self.resolver.applies(declaration):
                self._resource(logical_id)
        for logical_id in self.stack["resources"].keys() - self.done:
            resources.remove(self.stack["resources"].pop(logical_id))
        outputs = {
            key: self.resolver.resolve(each)
            for key, each in self.template.get("Outputs", {}).items()
            if self.resolver.applies(each)
        }
        self.stack.update(
            text=self.text,
            values=self.values,
            Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in self.values.items()],
            Outputs=[
                {"OutputKey": key, "OutputValue": each["Value"], "ExportName": each.get("Export", {}).get("Name")}
                for key, each in outputs.items()
            ],
        )

    def _resource(self, logical_id):
        made = self.stack["resources"]
        if logical_id not in self.done:
            declaration = self.template["Resources"][logical_id]
            kind, properties = declaration["Type"], declaration.get("Properties", {})
            if kind == "AWS::Serverless::Function":
                properties = _merge(self.template.get("Globals", {}).get("Function", {}), properties)
            properties = self.resolver.resolve(properties)
            self.current = logical_id
            if logical_id in made and not resources.survives(made[logical_id], properties):
                resources.remove(made[logical_id])
                del made[logical_id]
            attributes = made.get(logical_id, {}).get("Attributes") or resources.create(
                self.stack["StackName"], logical_id, kind, properties
            )
            made[logical_id] = {
                "Type": kind,
                "PhysicalId": attributes["Ref"],
                "Properties": properties,
                "Attributes": attributes,
            }
            self.done.add(logical_id)
        return made[logical_id]["Attributes"]


def _merge(base, own):
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return {**base, **{key: _merge(base.get(key), value) for key, value in own.items()}}


def _values(text, params, previous):
    if "RoleName:" in text and "CAPABILITY_NAMED_IAM" not in params.get("Capabilities", []):
        raise Fault("InsufficientCapabilitiesException", "Requires capabilities : [CAPABILITY_NAMED_IAM]")
    given = {
        each["ParameterKey"]: previous[each["ParameterKey"]]
        if each.get("UsePreviousValue")
        else each.get("ParameterValue", "")
        for each in params.get("Parameters", [])
    }
    return templates.parameters(templates.parse(text), given)


@action("cloudformation", "CreateStack")
def create_stack(request):
    name, text = request.params["StackName"], request.params["TemplateBody"]
    if _find(name):
        raise Fault("AlreadyExistsException", f"Stack [{name}] already exists")
    values = _values(text, request.params, {})
    stack_id = arn("cloudformation", f"stack/{name}/{uuid.uuid4()}")
    stack = {
        "StackId": stack_id,
        "StackName": name,
        "CreationTime": time.time(),
        "Tags": request.params.get("Tags", []),
    }
    stack.update(Outputs=[], resources={}, events=[])
    deployment = _Deployment(stack, text, values)
    stacks[stack_id] = stack
    try:
        deployment.run()
        _conclude(stack, "CREATE_COMPLETE")
    except Fault as fault:
        _empty(stack)
        status = "DELETE_COMPLETE" if request.params.get("OnFailure") == "DELETE" else "ROLLBACK_COMPLETE"
        _conclude(stack, status, deployment.current, "CREATE_FAILED", fault.message)
    return {"StackId": stack_id}


@action("cloudformation", "UpdateStack")
def update_stack(request):
    stack = _get(request.params["StackName"])
    if stack["StackStatus"] in ("ROLLBACK_COMPLETE", "DELETE_FAILED"):
        raise Fault(
            "ValidationError", f"Stack:{stack['StackId']} is in {stack['StackStatus']} state and can not be updated."
        )
    text = request.params.get("TemplateBody", stack["text"])
    values = _values(text, request.params, stack["values"])
    if (text, values) == (stack["text"], stack["values"]):
        raise Fault("ValidationError", "No updates are to be performed.")
    deployment = _Deployment(stack, text, values)
    try:
        deployment.run()
        _conclude(stack, "UPDATE_COMPLETE")
    except Fault as fault:
        _Deployment(stack, stack["text"], stack["values"]).run()
        _conclude(stack, "UPDATE_ROLLBACK_COMPLETE", deployment.current, "UPDATE_FAILED", fault.message)
    return {"StackId": stack["StackId"]}


def _empty(stack):
    for logical_id in reversed(list(stack["resources"])):
        resources.remove(stack["resources"][logical_id])
        del stack["resources"][logical_id]


@action("cloudformation", "DeleteStack")
def delete_stack(request):
    if stack := _find(request.params["StackName"]):
        try:
            _empty(stack)
            _conclude(stack, "DELETE_COMPLETE")
        except Fault as fault:
            _conclude(stack, "DELETE_FAILED", list(stack["resources"])[-1], "DELETE_FAILED", fault.message)
    return {}


@action("cloudformation", "DescribeStacks")
def describe_stacks(request):
    return {"Stacks": [_get(request.params["StackName"])] if "StackName" in request.params else _live()}


@action("cloudformation", "DescribeStackEvents")
def describe_stack_events(request):
    return {"StackEvents": _get(request.params["StackName"])["events"]}


@action("cloudformation", "ListExports")
def list_exports(_):
    return {"Exports": [{"Name": name, "Value": value} for name, value in _exports().items()]}


@control
def stack_resources(name):
    return _get(name)["resources"]
