"""What EC2's Describe actions have in common: ids, filters, tags and pages."""

from fnmatch import fnmatchcase

from layer import Fault


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_map(tags):
    return {tag["Key"]: tag.get("Value", "") for tag in tags}


def tags_for(holder, resource_type):
    specifications = [each for each in holder.get("TagSpecifications", []) if each["ResourceType"] == resource_type]
    return tag_map(tag for each in specifications for tag in each["Tags"])


def by_ids(table, ids, not_found):
    """The entries with these ids, or all if none is given. An unknown id fails the whole call."""
    missing = [each for each in ids or [] if each not in table]
    if missing:
        raise Fault(not_found, f"The ID '{', '.join(missing)}' does not exist")
    return [table[each] for each in ids or table]


def select(items, params, fields=None):
    """Applies the request's filters. `fields` has the path of each whose name is not simply that of a field."""
    for each in params.get("Filters", []):
        exact = set(each["Values"])
        patterns = [value.replace("[", "[[]") for value in exact if "*" in value or "?" in value]
        items = [
            item
            for item in items
            if any(
                value in exact or any(fnmatchcase(value, pattern) for pattern in patterns)
                for value in _values(item, each["Name"], fields or {})
            )
        ]
    return items


def page(name, items, params):
    start = int(params.get("NextToken", 0))
    end = start + params.get("MaxResults", len(items))
    return {name: items[start:end], "NextToken": str(end) if end < len(items) else None}


def _values(item, name, fields):
    if name == "tag-key":
        return [tag["Key"] for tag in item.get("Tags", [])]
    if name.startswith("tag:"):
        return [tag["Value"] for tag in item.get("Tags", []) if tag["Key"] == name[4:]]
    path = fields.get(name, name.title().replace("-", "")).split(".")
    if path[0] not in item:
        raise Fault("InvalidParameterValue", f"The filter '{name}' is invalid, or unknown to the lab")
    found = [item]
    for part in path:
        found = [each[part] for each in found if each.get(part) is not None]
        found = [leaf for each in found for leaf in (each if isinstance(each, list) else [each])]
    return [str(each).lower() if isinstance(each, bool) else str(each) for each in found]
