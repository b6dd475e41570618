"""A line of JSON for every AWS request, with what IAM would know of the resources that it names."""

import json
import re

import account
import images
import instances
from backends import ec2, iam
from layer import Fault, settings
from listing import tag_map

RESOURCE_ID = re.compile(r"\b(?:i|lt|ami|snap|subnet|sg|cr|pg)-[0-9a-f]{8,}\b")


def context(request):
    """Taken before the request is served, because it may change or remove what it names."""
    if request.service not in ("ec2", "iam") or request.action.startswith("Describe"):
        return {}
    templates = []
    for config in request.params.get("LaunchTemplateConfigs", []):
        try:
            template_id, _, data = account.launch_data(config["LaunchTemplateSpecification"])
        except Fault:
            continue
        templates.append({"id": template_id, "data": {key: value for key, value in data.items() if key != "UserData"}})
    named = [account.profile_of(each["data"]) for each in templates]
    named.append(iam.instance_profiles.get(request.params.get("InstanceProfileName")))
    profiles = {each.name: each for each in named if each}
    tags = {each: _tags(each) for each in set(RESOURCE_ID.findall(str([request.params, templates])))}
    return {
        "tags": {**tags, **{name: dict(each.tags) for name, each in profiles.items()}},
        "launchTemplates": templates,
        "instanceProfiles": {
            name: {"arn": each.arn, "roles": [role.arn for role in each.roles]} for name, each in profiles.items()
        },
        "roles": {role.name: role.arn for role in iam.roles.values() if role.name == request.params.get("RoleName")},
    }


def _tags(resource_id):
    for table in (instances.table, images.own, account.reservations):
        if resource_id in table:
            return tag_map(table[resource_id]["Tags"])
    return dict(ec2.tags.get(resource_id, {}))


def write(request, at, known, error):
    entry = {
        "action": request.action,
        "at": at,
        "caller": request.caller,
        "service": request.service,
        "parameters": request.params,
        "context": known,
        "error": error,
    }
    with open(settings["journal"], "a", encoding="utf-8") as file:
        file.write(json.dumps(entry, default=str) + "\n")
