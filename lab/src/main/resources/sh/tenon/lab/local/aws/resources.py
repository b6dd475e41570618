"""Creates and removes the resources of an emulated CloudFormation stack, one at a time, from properties that are already resolved.

Tables, queues, rules, roles, SSM parameters and access entries come to exist in the emulated services. The other resource types
only get a name and an ARN.
"""

import copy
import json
from collections.abc import Iterator
from typing import Any

import bus
import eks
import upstream
from backends import call, iam, sqs, ssm
from layer import Fault, Json, arn

TABLE_PROPERTIES = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")


def create(stack_name: str, logical_id: str, resource_type: str, properties: Json) -> dict[str, str]:
    """Gives the new resource's attributes, with what Ref yields as "Ref"."""
    name = f"{stack_name}-{logical_id}"
    match resource_type:
        case "AWS::DynamoDB::Table":
            table = {"TableName": name, **{key: properties[key] for key in TABLE_PROPERTIES}}
            _create_in_emulators("dynamodb", "Table", table, TableName=name)
            return {"Ref": name, "Arn": arn("dynamodb", f"table/{name}")}
        case "AWS::SQS::Queue":
            name += ".fifo" if properties.get("FifoQueue") else ""
            queue = {"QueueName": name, "Attributes": {key: _text(value) for key, value in properties.items()}}
            _create_in_emulators("sqs", "Queue", queue, QueueUrl=upstream.queue_url(name))
            return {"Ref": upstream.queue_url(name), "Arn": sqs.get_queue(name).queue_arn, "QueueName": name}
        case "AWS::Events::Rule":
            bus.add_rule(name, properties)
            return {"Ref": name, "Arn": arn("events", f"rule/{name}")}
        case "AWS::IAM::Role":
            name = properties.get("RoleName", name)
            if any(role.name == name for role in iam.roles.values()):
                raise Fault("AlreadyExists", f"{name} already exists")
            trust = json.dumps(properties["AssumeRolePolicyDocument"])
            return {
                "Ref": name,
                "Arn": iam.create_role(name, trust, properties.get("Path", "/"), None, "", [], "3600").arn,
            }
        case "AWS::IAM::Policy":
            for policies in _inline_policies(properties["Roles"]):
                policies[properties["PolicyName"]] = _text(properties["PolicyDocument"])
        case "AWS::IAM::ManagedPolicy":
            return {"Ref": arn("iam", f"policy/{name}")}
        case "AWS::SSM::Parameter":
            if ssm.get_parameter(properties["Name"]):
                raise Fault("AlreadyExists", f"{properties['Name']} already exists")
            call("ssm", "PutParameter", {key: properties[key] for key in ("Name", "Type", "Value")})
            return {"Ref": properties["Name"]}
        case "AWS::EKS::AccessEntry":
            arguments: list[Any] = [properties.get(key) for key in ("ClusterName", "PrincipalArn", "Type", "Username", "KubernetesGroups")]
            eks.add_access_entry(*arguments)
            return {"Ref": f"{properties['PrincipalArn']}|{properties['ClusterName']}"}
        case "AWS::Serverless::Function":
            eks.function_roles[logical_id] = properties["Role"]
            return {"Ref": name, "Arn": arn("lambda", f"function:{name}")}
        case "AWS::Logs::LogGroup":
            return {"Ref": name, "Arn": arn("logs", f"log-group:{name}:*")}
    return {"Ref": name, "Arn": arn(resource_type.split("::")[1].lower(), name)}


def remove(resource: Json) -> None:
    """Removes a resource of a type that a cluster's template has. One that has gone already is no error."""
    properties, name = resource["Properties"], resource["PhysicalId"]
    match resource["Type"]:
        case "AWS::IAM::Role":
            if any(role.name == name for profile in iam.instance_profiles.values() for role in profile.roles):
                raise Fault("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.")
            iam.roles.pop(next((key for key, role in iam.roles.items() if role.name == name), None), None)
        case "AWS::IAM::Policy":
            for policies in _inline_policies(properties["Roles"]):
                policies.pop(properties["PolicyName"], None)
        case "AWS::SSM::Parameter":
            ssm.delete_parameter(name)
        case "AWS::EKS::AccessEntry":
            eks.access_entries.get(properties["ClusterName"], {}).pop(properties["PrincipalArn"], None)


def is_unchanged(resource: Json, properties: Json) -> bool:
    """Whether an update to these properties leaves the resource as it is, as far as the lab models it."""
    if resource["Type"] == "AWS::IAM::Role":
        return all(resource["Properties"].get(key) == properties.get(key) for key in ("RoleName", "Path"))
    return bool(resource["Properties"] == properties)


def _inline_policies(role_names: list[str]) -> Iterator[dict[str, str]]:
    """Those of each role, to edit. The role is copied first, since a reset restores only which roles there are."""
    for key, role in list(iam.roles.items()):
        if role.name in role_names:
            iam.roles[key] = copy.copy(role)
            iam.roles[key].policies = dict(role.policies)
            yield iam.roles[key].policies


def _create_in_emulators(service: str, resource_type: str, params: Json, **key: str) -> None:
    """In Moto, and also upstream, where it replaces the one that an earlier lab left."""
    call(service, "Create" + resource_type, params)
    if upstream.serves(service):
        upstream.call_ignoring_errors(service, "Delete" + resource_type, **key)
        upstream.call(service, "Create" + resource_type, **params)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
