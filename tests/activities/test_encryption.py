import base64

import pytest
from cryptography.fernet import Fernet

from activities.encryption import KEYS_VARIABLE, data_converter
from activities.errors import Stop
from activities.store import Store
from domain.value import BadInput

OLD = Fernet.generate_key().decode()
NEW = base64.b64encode(b"\xfb\xff" * 16).decode()  # As openssl writes it, with + and /.


async def test_what_was_stored_with_no_key_or_an_earlier_one_opens_after_a_rotation(
    tmp_path, monkeypatch
):
    kept = [await Store(None, tmp_path).keep("logs", "plain")]
    monkeypatch.setenv(KEYS_VARIABLE, OLD)
    kept.append(await Store(None, tmp_path).keep("logs", "older"))
    payloads = await data_converter().encode(["in a history"])
    monkeypatch.setenv(KEYS_VARIABLE, f"{NEW}, {OLD}\r\n")
    store = Store(None, tmp_path)
    assert (
        await store.put_once("once", b"newer") == await store.put_once("once", b"other") == b"newer"
    )

    assert [await store.read_text(each) for each in kept] == ["plain", "older"]
    assert await data_converter().decode(payloads) == ["in a history"]
    on_disk = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"older" not in on_disk
    assert b"newer" not in on_disk
    assert b"history" not in payloads[0].data

    monkeypatch.setenv(KEYS_VARIABLE, NEW)
    assert await Store(None, tmp_path).get("once") == b"newer"
    with pytest.raises(Stop, match="add the earlier key"):
        await Store(None, tmp_path).read(kept[1])
    monkeypatch.delenv(KEYS_VARIABLE)
    with pytest.raises(Stop, match="is not set"):
        await data_converter().decode(payloads)


def test_a_passphrase_is_no_key(monkeypatch):
    monkeypatch.setenv(KEYS_VARIABLE, "hunter2")
    with pytest.raises(BadInput, match="openssl rand"):
        data_converter()
