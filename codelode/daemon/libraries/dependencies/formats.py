"""JSON and YAML as manifests need them. Each failure is a ValueError that names the cause."""

import json
from typing import Any

_MAX_DEPTH = 50


def load_json(text: str) -> Any:
    return json.loads(text) if text.strip() else {}


def yaml_documents(text: str) -> list[Any]:
    """Every scalar is a string, so `1.10` stays a version.

    Built from libyaml's events: on a lock file `yaml.load` is several times slower, and deep nesting crashes it.
    An alias of a list or mapping is blank, so a small file cannot expand to a huge one.
    """
    import yaml

    stack: list[list[Any]] = [[]]
    anchors: dict[str | None, str] = {}
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event.value
                stack[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > _MAX_DEPTH:
                    raise ValueError(f"it is nested over {_MAX_DEPTH} levels deep")
                stack.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items, is_mapping = stack.pop(), isinstance(event, yaml.MappingEndEvent)
                stack[-1].append(dict(zip(items[::2], items[1::2], strict=True)) if is_mapping else items)
            elif isinstance(event, yaml.AliasEvent):
                stack[-1].append(anchors.get(event.anchor, ""))
    except yaml.YAMLError as error:
        raise ValueError(str(error).replace('in "<unicode string>",', "at")) from None
    return stack[0]


def load_yaml(text: str) -> Any:
    return next(iter(yaml_documents(text)), {})


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one if it is absent or blank."""
    for key in keys:
        data = (data or {}).get(key)
    if data and not isinstance(data, dict):
        raise ValueError(f"{'.'.join(keys) or 'its top level'} is not a mapping")
    return data or {}


def strings(items: Any) -> list[str]:
    """The strings in a list."""
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []
