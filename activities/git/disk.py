"""Naming a disk and the folders on it."""

import hashlib
import re
import secrets
from pathlib import Path

from filelock import FileLock


def disk_id(home: Path) -> str:
    """It lives on the disk, so a restarted worker keeps its queue and a wiped disk gets a new one."""
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    file = home / "disk-id"
    with FileLock(home / "disk-id.lock"):
        if not file.exists() or not file.read_text():
            file.write_text(secrets.token_hex(6))
        return file.read_text()


def folder_name(identity: str) -> str:
    """Readable, safe whatever the identity holds, and unique through its hash."""
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", identity))[-48:].strip("-")
    return f"{readable}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
