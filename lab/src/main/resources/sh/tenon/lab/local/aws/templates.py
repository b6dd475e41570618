"""Reads a CloudFormation template: its parameters, conditions and intrinsic functions."""

import re

import yaml

from layer import ACCOUNT, REGION, Fault, settings

NO_VALUE = object()


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
    pass


def _short_form(loader, name, node):
    if isinstance(node, yaml.ScalarNode):
        value = loader.construct_scalar(node)
    elif isinstance(node, yaml.SequenceNode):
        value = loader.construct_sequence(node, deep=True)
    else:
        value = loader.construct_mapping(node, deep=True)
    return {name if name in ("Ref", "Condition") else f"Fn::{name}": value}


_Loader.add_multi_constructor("!", _short_form)


def parse(text):
    return yaml.load(text, _Loader)


def parameters(template, given):
    """Every parameter's value as text, checked as CloudFormation checks it."""
    declared = template.get("Parameters", {})
    if unknown := sorted(given.keys() - declared.keys()):
        raise Fault("ValidationError", f"Parameters: {unknown} do not exist in the template")
    values = {}
    for name, rules in declared.items():
        if name not in given and "Default" not in rules:
            raise Fault("ValidationError", f"Parameters: [{name}] must have values")
        value = values[name] = str(given.get(name, rules.get("Default")))
        allowed = value in map(str, rules.get("AllowedValues", [value]))
        if not allowed or not re.fullmatch(rules.get("AllowedPattern", "(?s).*"), value):
            raise Fault("ValidationError", f"Parameter '{name}' failed to satisfy its constraint")
    return values


class Resolver:
    """Evaluates a template's expressions. `resource` makes a resource, if need be, and gives its attributes."""

    def __init__(self, template, stack, resource, exports):
        self.template, self.resource, self.exports = template, resource, exports
        self.values = {
            "AWS::AccountId": ACCOUNT,
            "AWS::NoValue": NO_VALUE,
            "AWS::Partition": "aws",
            "AWS::Region": REGION,
            "AWS::StackId": stack["StackId"],
            "AWS::StackName": stack["StackName"],
            "AWS::URLSuffix": "amazonaws.com",
        }
        for name, value in stack["values"].items():
            is_list = "List" in template["Parameters"][name]["Type"]
            self.values[name] = [part.strip() for part in value.split(",")] if is_list else value

    def applies(self, declaration):
        return "Condition" not in declaration or self._condition(declaration["Condition"])

    def resolve(self, node):
        if isinstance(node, list):
            return [value for value in map(self.resolve, node) if value is not NO_VALUE]
        if not isinstance(node, dict):
            return node
        name, argument = next(iter(node.items())) if len(node) == 1 else ("", None)
        if name == "Fn::If":
            return self.resolve(argument[1 if self._condition(argument[0]) else 2])
        if name == "Condition" and isinstance(argument, str):
            return self._condition(argument)
        if name == "Ref" or name.startswith("Fn::"):
            return self._call(name.removeprefix("Fn::"), self.resolve(argument))
        return {key: value for key, item in node.items() if (value := self.resolve(item)) is not NO_VALUE}

    def _condition(self, name):
        return self.resolve(self.template["Conditions"][name])

    def _call(self, name, argument):
        match name, argument:
            case ("Ref" | "GetAtt", str()):
                return self._look_up(argument)
            case "GetAtt", _:
                return self._look_up(".".join(argument))
            case "Sub", str():
                return self._substitute(argument, {})
            case "Sub", [text, variables]:
                return self._substitute(text, variables)
            case "Join", [separator, parts]:
                return separator.join(map(str, parts))
            case "Split", [separator, text]:
                return text.split(separator)
            case "Select", [index, items]:
                return items[int(index)]
            case "Equals", [left, right]:
                return str(left) == str(right)
            case "Not", [value]:
                return not value
            case ("And" | "Or", _):
                return (all if name == "And" else any)(argument)
            case "ImportValue", _ if argument in self.exports:
                return self.exports[argument]
            case "ImportValue", _:
                raise Fault("ValidationError", f"No export named {argument} found")
        raise Fault("ValidationError", f"The lab cannot evaluate Fn::{name} of {argument}")

    def _look_up(self, name):
        if name in self.values:
            return self.values[name]
        logical_id, _, attribute = name.partition(".")
        return self.resource(logical_id)[attribute or "Ref"]

    def _substitute(self, text, variables):
        def value(found):
            name = found[1]
            return (
                "${" + name[1:] + "}"
                if name[0] == "!"
                else str(variables[name] if name in variables else self._look_up(name))
            )

        # An HTTP API's address becomes that of its stand-in, so that nothing in the lab points at AWS.
        return re.sub(r"https://[^/]+\.execute-api\.[^/]+", settings["gateway"], re.sub(r"\${([^}]+)}", value, text))
