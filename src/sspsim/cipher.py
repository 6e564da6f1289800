"""The cryptography of persistent memory objects. The engine calls these, and keeps the time."""

import hmac

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_TWEAK_BYTES = 16


def derive(secret: bytes, salt: bytes, length: int) -> bytes:
    return HKDF(hashes.SHA256(), length, salt, b"sspsim object").derive(secret)


def xts(key: bytes, page: int, data: bytes, encrypt: bool) -> bytes:
    """AES-XTS, whose data unit is a page. A key of 64 bytes makes it AES-256."""
    cipher = Cipher(algorithms.AES(key), modes.XTS(page.to_bytes(_TWEAK_BYTES, "little")))
    context = cipher.encryptor() if encrypt else cipher.decryptor()
    return context.update(data) + context.finalize()


def mac(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")
