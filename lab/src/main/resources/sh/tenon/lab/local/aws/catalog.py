"""Instance types, zone offerings and prices, from the catalog that the Java side hands over."""

import json
import time
from functools import cache

from layer import REGION, action, settings
from listing import by_ids, page, select


@cache
def types():
    with open(settings["catalog"], encoding="utf-8") as file:
        return {each["InstanceType"]: each for each in json.load(file)["InstanceTypes"]}


def price(instance_type, zone, spot):
    """USD an hour, or None where that is not sold."""
    entry = types().get(instance_type)
    if not entry or zone not in entry["Zones"]:
        return None
    return entry.get("SpotPrices", {}).get(zone) if spot else entry["OnDemandPrice"]


@action("ec2", "DescribeInstanceTypes")
def describe_types(request):
    found = by_ids(types(), request.params.get("InstanceTypes"), "InvalidInstanceType")
    fields = {
        "processor-info.supported-architecture": "ProcessorInfo.SupportedArchitectures",
        "supported-usage-class": "SupportedUsageClasses",
    }
    return page("InstanceTypes", select(found, request.params, fields), {"MaxResults": 100, **request.params})


@action("ec2", "DescribeInstanceTypeOfferings")
def describe_offerings(request):
    offerings = [
        {"InstanceType": name, "LocationType": "availability-zone", "Location": zone}
        for name, entry in types().items()
        for zone in entry["Zones"]
    ]
    return page("InstanceTypeOfferings", select(offerings, request.params), {"MaxResults": 1000, **request.params})


@action("ec2", "DescribeSpotPriceHistory")
def describe_spot_prices(request):
    wanted, now = request.params.get("InstanceTypes") or types(), time.time()
    prices = [
        {
            "InstanceType": name,
            "AvailabilityZone": zone,
            "ProductDescription": "Linux/UNIX",
            "SpotPrice": f"{hourly:.6f}",
            "Timestamp": now,
        }
        for name in wanted
        for zone, hourly in types()[name].get("SpotPrices", {}).items()
    ]
    return page("SpotPriceHistory", select(prices, request.params), {"MaxResults": 1000, **request.params})


@action("pricing", "GetProducts")
def get_products(request):
    asked = {each["Field"]: each["Value"] for each in request.params.get("Filters", [])}
    sold = asked.get("operatingSystem", "Linux") == "Linux" and asked.get("regionCode", REGION) == REGION
    entries = [each for each in types().values() if sold and asked.get("productFamily", _family(each)) == _family(each)]
    result = page("PriceList", entries, {"MaxResults": 100, **request.params})
    result["PriceList"] = [json.dumps(_product(each)) for each in result["PriceList"]]
    return {key: value for key, value in result.items() if value is not None}


def _family(entry):
    return "Compute Instance (bare metal)" if entry["BareMetal"] else "Compute Instance"


def _product(entry):
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{entry['OnDemandPrice']:.10f}"}}
    return {
        "product": {"productFamily": _family(entry), "attributes": {"instanceType": entry["InstanceType"]}},
        "terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}},
    }
