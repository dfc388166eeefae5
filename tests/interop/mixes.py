"""Every mix of layers and receipts, and the document that travels in them."""

from typing import NamedTuple

# Mixed line ends and every byte value: whatever treats it as text changes it.
DOCUMENT = b"ISA*00*~\nGS*PO*~\r\nST*850*0001~\r" + bytes(range(256)) * 4 + b"\r\n\r\nIEA*1~\n"
FILE_NAME = "order 850.edi"


class Mix(NamedTuple):
    signed: bool
    encrypted: bool
    compress: str
    receipt: str
    signed_receipt: bool

    def __str__(self):
        words = ["signed"] * self.signed + ["encrypted"] * self.encrypted
        words += [f"zlib-{self.compress}"] * (self.compress != "none")
        receipt = f"{self.receipt}{'-signed' * self.signed_receipt}"
        return f"{'-'.join(words) or 'plain'}.receipt-{receipt}"

    @property
    def layers(self):
        """Outermost first."""
        present = [
            ("encrypted", self.encrypted),
            ("compressed", self.compress == "after-signing"),
            ("signed", self.signed),
            ("compressed", self.compress == "before-signing"),
        ]
        return tuple(name for name, is_present in present if is_present)

    def profile(self, certificate, url):
        """The partner profile that sends this mix and demands its layers."""
        return {
            "as2_id": str(self),
            "certificates": [str(certificate)],
            "url": url,
            "require_signature": self.signed,
            "require_encryption": self.encrypted,
            "sign": "sha256" if self.signed else "none",
            "encrypt": "aes256-cbc" if self.encrypted else "none",
            "compress": self.compress,
            "receipt": self.receipt,
            "signed_receipt": self.signed_receipt,
        }


RECEIPTS = [("none", False), ("sync", False), ("sync", True), ("async", False), ("async", True)]
MIXES = [
    Mix(signed, encrypted, compress, *receipt)
    for signed in (False, True)
    for encrypted in (False, True)
    for compress in ["none", "before-signing"] + ["after-signing"] * signed
    for receipt in RECEIPTS
]
