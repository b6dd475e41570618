"""Emulates the EC2 and Price List actions that describe instance types, their availability zones and their prices.

The data comes from the JSON file that the setting "catalog" names, which the lab's Java code writes. Each entry has the shape that
DescribeInstanceTypes gives, with the added keys Zones, OnDemandPrice and SpotPrices.
"""

import json
import time
from functools import cache

from layer import REGION, Json, action, settings
from listing import by_ids, page, select
from wire import Request


@cache
def instance_types() -> dict[str, Json]:
    with open(settings["catalog"], encoding="utf-8") as file:
        return {each["InstanceType"]: each for each in json.load(file)["InstanceTypes"]}


def price(instance_type: str, zone: str, spot: bool) -> float | None:
    """USD an hour, or None where that is not sold."""
    entry = instance_types().get(instance_type)
    if not entry or zone not in entry["Zones"]:
        return None
    hourly: float | None = entry.get("SpotPrices", {}).get(zone) if spot else entry["OnDemandPrice"]
    return hourly


@action("ec2", "DescribeInstanceTypes")
def describe_types(request: Request) -> Json:
    named = by_ids(instance_types(), request.params.get("InstanceTypes"), "InvalidInstanceType")
    found = [{"SupportedVirtualizationTypes": ["hvm"], **each} for each in named]
    fields = {
        "processor-info.supported-architecture": "ProcessorInfo.SupportedArchitectures",
        "supported-usage-class": "SupportedUsageClasses",
        "supported-virtualization-type": "SupportedVirtualizationTypes",
    }
    return page("InstanceTypes", select(found, request.params, fields), {"MaxResults": 100, **request.params})


@action("ec2", "DescribeInstanceTypeOfferings")
def describe_offerings(request: Request) -> Json:
    offerings = [
        {"InstanceType": name, "LocationType": "availability-zone", "Location": zone}
        for name, entry in instance_types().items()
        for zone in entry["Zones"]
    ]
    return page("InstanceTypeOfferings", select(offerings, request.params), {"MaxResults": 1000, **request.params})


@action("ec2", "DescribeSpotPriceHistory")
def describe_spot_prices(request: Request) -> Json:
    names, now = request.params.get("InstanceTypes") or instance_types(), time.time()
    prices = [
        {
            "InstanceType": name,
            "AvailabilityZone": zone,
            "ProductDescription": "Linux/UNIX",
            "SpotPrice": f"{hourly:.6f}",
            "Timestamp": now,
        }
        for name in names
        for zone, hourly in instance_types()[name].get("SpotPrices", {}).items()
    ]
    return page("SpotPriceHistory", select(prices, request.params), {"MaxResults": 1000, **request.params})


@action("pricing", "GetProducts")
def get_products(request: Request) -> Json:
    filters = {each["Field"]: each["Value"] for each in request.params.get("Filters", [])}
    in_catalog = filters.get("operatingSystem", "Linux") == "Linux" and filters.get("regionCode", REGION) == REGION
    entries = [each for each in instance_types().values() if in_catalog and filters.get("productFamily", _family(each)) == _family(each)]
    result = page("PriceList", entries, {"MaxResults": 100, **request.params})
    result["PriceList"] = [json.dumps(_product(each)) for each in result["PriceList"]]
    return {key: value for key, value in result.items() if value is not None}


def _family(entry: Json) -> str:
    return "Compute Instance (bare metal)" if entry["BareMetal"] else "Compute Instance"


def _product(entry: Json) -> Json:
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{entry['OnDemandPrice']:.10f}"}}
    return {
        "product": {"productFamily": _family(entry), "attributes": {"instanceType": entry["InstanceType"]}},
        "terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}},
    }
