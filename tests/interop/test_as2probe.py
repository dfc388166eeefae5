"""Every mix, both ways, with as2probe: Python for MIME and the `openssl` command for CMS."""

import pytest

import shared
import wire
from hub import assert_delivered, history
from mixes import DOCUMENT, FILE_NAME, MIXES, Mix

as2probe = shared.as2probe()

every_mix = pytest.mark.parametrize("mix", MIXES, ids=str)


def receipt_for(request, mic, signer, error=None):
    if not request.header("Disposition-Notification-To"):
        return None
    signer = signer if request.header("Disposition-Notification-Options") else None
    return wire.Entity(*as2probe.build_mdn(request.headers, mic, signer=signer, error=error)[:2])


@every_mix
def test_the_hub_receives(mix, hub, listener, ours, theirs):
    request = as2probe.build_request(
        DOCUMENT,
        str(mix),
        "HUB",
        filename=FILE_NAME,
        signer=theirs if mix.signed else None,
        recipient_cert=ours.cert if mix.encrypted else None,
        compress={"before-signing": "before", "after-signing": "after"}.get(mix.compress),
        mdn=None if mix.receipt == "none" else "signed" if mix.signed_receipt else "unsigned",
        async_url=listener.url if mix.receipt == "async" else None,
    )
    reply = listener.receipt_for(mix, wire.post(hub.url, request))

    message = hub.received(as2_message_id=request.headers["Message-ID"])
    assert_delivered(message)
    assert hub.written(message) == {FILE_NAME: DOCUMENT}
    if mix.receipt != "none":
        receipt = as2probe.parse_mdn(*reply, ours.cert)
        assert receipt.disposition.endswith("; processed")
        assert receipt.original_message_id == request.headers["Message-ID"]
        assert as2probe.same_mic(receipt.mic, request.mic)
        assert receipt.verified == mix.signed_receipt


@every_mix
def test_the_hub_sends(mix, hub, listener, ours, theirs):
    def answer(request):
        return receipt_for(request, as2probe.open_request(*request, theirs, ours.cert).mic, theirs)

    listener.answer = answer
    message = hub.send(str(mix), DOCUMENT, FILE_NAME, "application/edi-x12")

    assert_delivered(message)
    request = listener.next_request()
    opened = as2probe.open_request(*request, theirs, ours.cert)
    assert (opened.payload, opened.filename, opened.layers) == (DOCUMENT, FILE_NAME, mix.layers)
    assert bool(request.header("Receipt-Delivery-Option")) == (mix.receipt == "async")
    assert bool(request.header("Disposition-Notification-Options")) == mix.signed_receipt
    assert ("receipt" in message["stages"]) == (mix.receipt != "none")


WRONG_MIC = "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=, sha-256"


@pytest.mark.parametrize("receipt", ["sync", "async"])
@pytest.mark.parametrize(
    ("mic", "error"), [(WRONG_MIC, None), (None, "decryption-failed")], ids=["mic", "error"]
)
def test_a_bad_receipt_fails_the_delivery(mic, error, receipt, hub, listener, theirs):
    listener.answer = lambda request: receipt_for(request, mic, theirs, error)
    mix = Mix(True, True, "none", receipt, True)
    message = hub.send(str(mix), DOCUMENT, FILE_NAME, "application/edi-x12")
    assert message["status"] == "error"
    assert (mic or error) in history(message)
