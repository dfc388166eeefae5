"""Each algorithm of a partner profile, opened by `openssl cms`, and written by it for the hub."""

import base64
import uuid

import pytest
from asn1crypto import cms, core
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import wire
from hub import Hub, assert_delivered, station
from keys import EC, make_key, openssl
from mixes import DOCUMENT, FILE_NAME

# Past 256 KiB the hub writes BER with indefinite lengths.
DOCUMENTS = {"small": DOCUMENT, "large": DOCUMENT * 300}
PSS = ["-keyopt", "rsa_padding_mode:pss"]
OAEP = ["-keyopt", "rsa_padding_mode:oaep"]
SIZES = (128, 192, 256)

# The profile's settings, and what `openssl cms -print` must show of the result.
SENT = {
    "default": ({}, ["aes-256-cbc", "rsaEncryption", "algorithm: sha256 "]),
    **{f"sha{n}": ({"sign": f"sha{n}"}, [f"algorithm: sha{n} "]) for n in (1, 224, 384, 512)},
    "pss": ({"signature_scheme": "pss"}, ["rsassaPss"]),
    "pss-sha512": ({"signature_scheme": "pss", "sign": "sha512"}, ["rsassaPss", ":sha512"]),
    "ecdsa": ({}, ["signatureAlgorithm: algorithm: ecdsa-with-SHA256"]),
    "3des": ({"encrypt": "3des"}, ["des-ede3-cbc"]),
    **{f"aes{n}-cbc": ({"encrypt": f"aes{n}-cbc"}, [f"aes-{n}-cbc"]) for n in SIZES[:2]},
    **{f"aes{n}-gcm": ({"encrypt": f"aes{n}-gcm"}, [f"aes-{n}-gcm", "authEnv"]) for n in SIZES},
    "oaep": ({"key_transport": "oaep"}, ["rsaesOaep"]),
    "oaep-sha256": ({"key_transport": "oaep-sha256"}, ["rsaesOaep", ":sha256"]),
    "base64": ({"transfer_encoding": "base64"}, []),
}
GCM_ENVELOPED = {"encrypt": "aes256-gcm", "gcm_wrapping": "enveloped"}

# Further arguments for `openssl cms -sign` and `-encrypt`.
RECEIVED = {
    **{f"sha{n}": (["-md", f"sha{n}"], ["-aes256"]) for n in (1, 224, 256, 384, 512)},
    "pss": (PSS, ["-aes256"]),
    "ecdsa": ([], ["-aes256"]),
    "opaque": (["-nodetach"], ["-aes256"]),
    "bare-signature": (["-noattr", "-nocerts"], ["-aes256"]),
    "key-identifiers": (["-keyid"], ["-aes256", "-keyid"]),
    "indefinite-lengths": (["-stream", "-nodetach"], ["-aes256", "-stream"]),
    "3des": ([], ["-des3"]),
    **{f"aes{n}-{mode}": ([], [f"-aes-{n}-{mode}"]) for n in SIZES for mode in ("cbc", "gcm")},
    "oaep": ([], ["-aes256", *OAEP]),
    "oaep-sha256": ([], ["-aes256", *OAEP, "-keyopt", "rsa_oaep_md:sha256"]),
}

each_size = pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)


@pytest.fixture(scope="module")
def elliptic(tmp_path_factory):
    return make_key(tmp_path_factory.mktemp("keys"), "elliptic", EC)


@pytest.fixture(scope="module")
def hub(tmp_path_factory, ours, theirs, elliptic, shared_listener):
    stations = {"hub": station("HUB", ours), "elliptic": station("ELLIPTIC", elliptic)}
    certificates = [str(theirs.cert), str(elliptic.cert)]
    common = {"certificates": certificates, "url": shared_listener.url, "receipt": "none"}
    profiles = {name: settings for name, (settings, _) in SENT.items()}
    profiles["gcm-enveloped"] = GCM_ENVELOPED
    partners = {name: {"as2_id": name} | common | settings for name, settings in profiles.items()}
    with Hub(tmp_path_factory.mktemp("hub"), stations, partners) as running:
        yield running


def verified_document(signed, signer, is_base64=False):
    # Text mode would rewrite line ends, and binary mode keeps the CR before the boundary.
    pinned = ["-nointern", "-noverify", "-certfile", signer.cert]
    entity = openssl("cms", "-verify", "-binary", "-crlfeol", *pinned, data=signed)
    head, _, body = entity.partition(b"\r\n\r\n")
    assert (b"Content-Transfer-Encoding: base64" in head) == is_base64
    return base64.b64decode(body) if is_base64 else body


@each_size
@pytest.mark.parametrize("name", SENT)
def test_openssl_opens_what_the_hub_sends(name, document, hub, listener, ours, theirs, elliptic):
    sender, signer = ("elliptic", elliptic) if name == "ecdsa" else ("hub", ours)
    assert_delivered(hub.send(name, document, FILE_NAME, "application/edi-x12", sender))
    envelope = listener.next_request().body

    key = ["-recip", theirs.cert, "-inkey", theirs.key]
    signed = openssl("cms", "-decrypt", "-binary", "-inform", "DER", *key, data=envelope)
    assert verified_document(signed, signer, name == "base64") == document
    printed = openssl("cms", "-cmsout", "-print", "-noout", "-inform", "DER", data=envelope)
    printed += openssl("cms", "-cmsout", "-print", "-noout", data=signed)
    words = " ".join(printed.decode().split())
    assert [expected for expected in SENT[name][1] if expected not in words] == []


@each_size
def test_gcm_in_enveloped_data_has_its_tag_last(document, hub, listener, ours, theirs):
    """`openssl cms` cannot read this form, so other libraries take it apart."""
    assert_delivered(hub.send("gcm-enveloped", document, FILE_NAME, "application/edi-x12"))
    envelope = cms.ContentInfo.load(listener.next_request().body)
    assert envelope["content_type"].native == "enveloped_data"

    wrapped = envelope["content"]["recipient_infos"][0].chosen["encrypted_key"].native
    key = openssl("pkeyutl", "-decrypt", "-inkey", theirs.key, data=wrapped)
    content = envelope["content"]["encrypted_content_info"]
    parameters = content["content_encryption_algorithm"]["parameters"].dump()
    nonce = core.Sequence.load(parameters)[0].native
    signed = AESGCM(key).decrypt(nonce, content["encrypted_content"].native, None)
    assert verified_document(signed, ours) == document


@each_size
@pytest.mark.parametrize("name", RECEIVED)
def test_the_hub_opens_what_openssl_writes(name, document, hub, ours, theirs, elliptic):
    signing, encryption = RECEIVED[name]
    signer = elliptic if name == "ecdsa" else theirs
    part = {
        "Content-Type": "application/edi-x12",
        "Content-Disposition": f'attachment; filename="{FILE_NAME}"',
    }
    key = ["-signer", signer.cert, "-inkey", signer.key]
    entity = bytes(wire.Entity(part, document))
    signed = openssl("cms", "-sign", "-binary", *key, *signing, data=entity)
    to_hub = ["-outform", "DER", "-recip", ours.cert]
    envelope = openssl("cms", "-encrypt", "-binary", *to_hub, *encryption, data=signed)
    headers = {
        "AS2-From": "default",
        "AS2-To": "HUB",
        "Message-ID": f"<{uuid.uuid4()}@peer.invalid>",
        "Content-Type": "application/pkcs7-mime; smime-type=enveloped-data",
    }
    wire.post(hub.url, wire.Entity(headers, envelope))

    message = hub.received(as2_message_id=headers["Message-ID"])
    assert_delivered(message)
    assert hub.written(message) == {FILE_NAME: document}
