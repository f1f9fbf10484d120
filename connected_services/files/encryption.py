"""Encrypts and decrypts a file in blocks, without loading it into memory."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import IO

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

# Part of the stored format.
BLOCK_BYTES = 64 * 1024
_TAG_BYTES = 16


def new_key() -> bytes:
    return AESGCM.generate_key(256)


def encrypt(chunks: Iterable[bytes], key: bytes) -> Iterator[bytes]:
    # The last block is always short or empty, so that `decrypt` can detect truncation.
    cipher, numbers, pending = AESGCM(key), count(), bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= BLOCK_BYTES:
            yield cipher.encrypt(_nonce(next(numbers)), bytes(pending[:BLOCK_BYTES]), None)
            del pending[:BLOCK_BYTES]
    yield cipher.encrypt(_nonce(next(numbers)), bytes(pending), None)


def decrypt(encrypted: IO[bytes], key: bytes) -> Iterator[bytes]:
    """Yield the decrypted blocks. Raise InvalidTag at one that was changed, moved or lost."""
    cipher = AESGCM(key)
    for number in count():
        block = cipher.decrypt(_nonce(number), encrypted.read(BLOCK_BYTES + _TAG_BYTES), None)
        yield block
        if len(block) < BLOCK_BYTES:
            return


def _nonce(number: int) -> bytes:
    # A key encrypts one file, so a block's number never repeats under it.
    return number.to_bytes(12)
