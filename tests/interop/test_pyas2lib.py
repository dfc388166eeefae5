"""Every mix, both ways, with pyas2lib, and each of its algorithms towards the hub."""

import pyas2lib
import pytest

import wire
from hub import assert_delivered
from mixes import DOCUMENT, FILE_NAME, MIXES, Mix

# pyas2lib changes the line ends of any other type before it sends.
BINARY = "application/octet-stream"
SECURE = Mix(True, True, "none", "sync", True)


@pytest.fixture
def parties(ours, theirs, listener):
    """Makes pyas2lib's view of itself and of the hub."""

    def make(mix, **algorithms):
        key, certificate = (
            theirs.key.read_bytes() + theirs.cert.read_bytes(),
            ours.cert.read_bytes(),
        )
        itself = pyas2lib.Organization(
            str(mix), sign_key=key, decrypt_key=key, mdn_url=listener.url, domain="peer.invalid"
        )
        hub = pyas2lib.Partner(
            "HUB",
            verify_cert=certificate,
            encrypt_cert=certificate,
            validate_certs=False,
            sign=mix.signed,
            encrypt=mix.encrypted,
            compress=mix.compress != "none",
            mdn_mode=None if mix.receipt == "none" else mix.receipt.upper(),
            mdn_digest_alg=algorithms.get("digest_alg", "sha256") if mix.signed_receipt else None,
            **algorithms,
        )
        return itself, hub

    return make


def entity(built):
    return wire.Entity({k: " ".join(v.split()) for k, v in built.headers.items()}, built.content)


def send_to_hub(mix, hub, listener, parties):
    sent = pyas2lib.Message(*parties)
    sent.build(DOCUMENT, filename=FILE_NAME, content_type=BINARY)
    reply = listener.receipt_for(mix, wire.post(hub.url, entity(sent)))

    message = hub.received(as2_message_id=sent.message_id)
    assert_delivered(message)
    assert hub.written(message) == {FILE_NAME: DOCUMENT}
    if mix.receipt != "none":
        receipt = pyas2lib.Mdn()
        assert receipt.parse(bytes(reply), lambda *_: sent) == ("processed", None)
        assert receipt.orig_message_id == sent.message_id


# pyas2lib compresses only before signing.
@pytest.mark.parametrize("mix", [mix for mix in MIXES if mix.compress != "after-signing"], ids=str)
def test_the_hub_receives(mix, hub, listener, parties):
    send_to_hub(mix, hub, listener, parties(mix))


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        *(("digest_alg", f"sha{bits}") for bits in (1, 224, 384, 512)),
        *(("enc_alg", f"aes_{bits}_cbc") for bits in (128, 192, 256)),
        ("sign_alg", "rsassa_pss"),
        ("key_enc_alg", "rsaes_oaep"),
    ],
)
def test_the_hub_receives_each_algorithm(setting, value, hub, listener, parties):
    send_to_hub(SECURE, hub, listener, parties(SECURE, **{setting: value}))


@pytest.mark.parametrize("mix", MIXES, ids=str)
def test_the_hub_sends(mix, hub, listener, parties):
    received, statuses = pyas2lib.Message(), []

    def answer(request):
        itself, partner = parties(mix)
        status, _, receipt = received.parse(bytes(request), lambda _: itself, lambda _: partner)
        statuses.append(status)
        return receipt and entity(receipt)

    listener.answer = answer
    message = hub.send(str(mix), DOCUMENT, FILE_NAME, BINARY)

    assert_delivered(message)
    assert statuses == ["processed"]
    assert (received.content, received.payload.get_filename()) == (DOCUMENT, FILE_NAME)
    layers = (received.signed, received.encrypted, received.compressed)
    assert layers == (mix.signed, mix.encrypted, mix.compress != "none")
    assert ("receipt" in message["stages"]) == (mix.receipt != "none")
