"""Embeds a replay, and the script that plays it, in a page. `templates/replay.html` calls this."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path


@cache
def script() -> str:
    return (Path(__file__).with_name("templates") / "replay.js").read_text(encoding="utf-8")


def script_hash() -> str:
    """The script's hash, with which a Content-Security-Policy allows it and no other."""
    return "sha256-" + encode(sha256(script().encode()).digest())


def encode(data: bytes) -> str:
    """Base64 has no character that HTML treats specially, so a student's values stay data."""
    return b64encode(data).decode()
