"""The server and the client name a version of something by the same digest of what was read."""

import hashlib
import json


def etag(value: object) -> str:
    return f'"{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]}"'
