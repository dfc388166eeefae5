"""Captures of other vendors' messages, replayed over HTTP."""

import json

import pytest

import shared
import wire
from hub import Hub, assert_delivered, history, station
from keys import Key

as2probe = shared.as2probe()

CASES = {
    path.parent: json.loads(path.read_text())
    for path in shared.DIRECTORY.glob("corpus/*/case.json")
}


def messages(expect):
    found = sorted(folder for folder, case in CASES.items() if case["expect"] == expect)
    assert found, "the corpus is empty"
    return pytest.mark.parametrize("folder", found, ids=lambda folder: folder.name)


def replay(folder, directory, spare_key):
    """Returns the receipt, the message and the files written. Each case gets a new hub."""
    case = CASES[folder]
    key = Key(folder / "receiver.key", folder / "receiver.crt")
    key = key if key.key.exists() else spare_key
    partner = {
        "as2_id": case["as2_from"],
        "certificates": [str(path) for path in folder.glob("sender.crt")],
        "require_signature": "signed" in case["layers"],
        "require_encryption": "encrypted" in case["layers"],
        "allow_expired_certificates": True,
        "allow_weak_algorithms": case["cms"].get("cipher", "").startswith("rc2"),
    }
    head, _, body = (folder / "request.http").read_bytes().partition(b"\r\n\r\n")
    fields = (line.partition(":") for line in head.decode().split("\r\n"))
    request = wire.Entity({name: value.strip() for name, _, value in fields}, body)
    assert not request.header("Receipt-Delivery-Option"), "its receipt would leave this machine"

    with Hub(directory, {"hub": station(case["as2_to"], key)}, {"peer": partner}) as hub:
        receipt = as2probe.parse_mdn(*wire.post(hub.url, request), key.cert)
        message = hub.received()
        assert receipt.original_message_id == request.header("Message-ID")
        options = request.header("Disposition-Notification-Options") or ""
        assert receipt.verified == ("pkcs7-signature" in options)
        return receipt, message, hub.written(message)


@messages("accept")
def test_a_capture_gives_its_payload_and_its_mic(folder, tmp_path, ours):
    case = CASES[folder]
    receipt, message, written = replay(folder, tmp_path, ours)
    assert_delivered(message)
    assert receipt.disposition.endswith("; processed")
    assert as2probe.same_mic(receipt.mic, case["mic"]), receipt
    [(name, content)] = written.items()
    assert content == (folder / "payload").read_bytes()
    assert case["filename"] in (name, None)


@messages("refuse")
def test_a_bad_capture_is_refused(folder, tmp_path, ours):
    case = CASES[folder]
    receipt, message, written = replay(folder, tmp_path, ours)
    assert message["status"] == "refused", history(message)
    # Inside encryption there is one answer for every cause.
    reason = "decryption-failed" if "encrypted" in case["layers"] else case["reason"]
    assert receipt.disposition.endswith(f"processed/error: {reason}")
    assert not written
