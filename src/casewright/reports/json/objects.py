"""The objects of a JSON document."""

from typing import Any

Object = dict[str, Any]


def attributes(item: object, *names: str) -> Object:
    """A JSON object of the attributes of `item` that have these names."""
    return {name: getattr(item, name) for name in names}
