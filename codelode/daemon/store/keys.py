"""The name of a vector, the same in every project and on every machine."""

import hashlib


def content_key(fingerprint: str, text: str) -> str:
    return hashlib.sha256(f"{fingerprint}\0{text}".encode()).hexdigest()[:32]
