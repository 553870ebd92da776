"""What crosses the wire. Frames are SLIP (RFC 1055), and numbers are little-endian.

A request is a sample's input bytes. Its reply is the model's tag, the scores, the class, and one
CRC-32 of the request, as the board received it, followed by the reply so far. So one check covers
both directions, and a late reply cannot pass for that of another sample.
"""

import zlib

from lava_fixed.model.file import network_hash
from lava_fixed.network import Network

BAUD = 3_000_000
END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
TAG_BYTES = 8
CHECKSUM_BYTES = 4
TOO_SHORT, TOO_LONG = -1, -2
"""In place of the class, when a request's length is not the model's number of inputs."""

_ESCAPES = [
    (bytes([ESCAPE]), bytes([ESCAPE, ESCAPED_ESCAPE])),
    (bytes([END]), bytes([ESCAPE, ESCAPED_END])),
]


def model_tag(network: Network) -> bytes:
    return network_hash(network)[:TAG_BYTES]


def frame(packet: bytes) -> bytes:
    """The first END closes whatever noise came before."""
    for plain, escaped in _ESCAPES:
        packet = packet.replace(plain, escaped)
    return bytes([END]) + packet + bytes([END])


def unescape(escaped_packet: bytes) -> bytes:
    for plain, escaped in reversed(_ESCAPES):
        escaped_packet = escaped_packet.replace(escaped, plain)
    return escaped_packet


def checked_reply(request: bytes, reply: bytes) -> bytes | None:
    """The reply without its checksum, if it answers ``request`` and both arrived whole."""
    body, checksum = reply[:-CHECKSUM_BYTES], reply[-CHECKSUM_BYTES:]
    whole = zlib.crc32(request + body) == int.from_bytes(checksum, "little")
    return body if whole and len(body) > TAG_BYTES else None


def wire_seconds(n_features: int, n_classes: int, word_bits: int) -> float:
    """How long a request and its reply are on the line, if no byte needs an escape."""
    reply = TAG_BYTES + (n_classes + 1) * word_bits // 8 + CHECKSUM_BYTES
    return (n_features + reply + 4) * 10 / BAUD
