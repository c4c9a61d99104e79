"""Short names for definitions: equal definitions have equal fingerprints."""

import hashlib
from typing import Any

import orjson


def fingerprint(*parts: Any) -> str:
    """16 hexadecimal digits that stand for the given JSON values."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
