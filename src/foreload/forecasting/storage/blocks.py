"""Documents as compressed blocks that are named by their content.

A block that is stored already need not be written again. So a new reading costs one block, and not
the whole history.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from foreload.store import Document

# Smaller blocks rewrite less and compress worse. A large array has larger ones, to have fewer.
BLOCK_BYTES, MOST_BLOCKS = 16_384, 256
INLINE_BYTES = 2048  # Arrays up to this size lie in the part's own block.
LEAST_ROW_BYTES = 128
KEPT_BLOCKS = 128  # Unpacked ones. The meters of a fleet have those of their weather alike.
_ARRAY = "\0array"
_CODEC = pa.Codec("zstd", 3)


@dataclass(frozen=True, eq=False)
class Block:
    content: bytes
    width: int = 1  # Bytes in each number.

    def packed(self) -> bytes:
        """The numbers' first bytes come first, then their second, which compresses far better."""
        shuffled = np.frombuffer(self.content, np.uint8).reshape(-1, self.width).T.tobytes()
        size = np.array([len(shuffled), self.width], "<u4").tobytes()
        return size + bytes(_CODEC.compress(shuffled, asbytes=True))


@lru_cache(maxsize=KEPT_BLOCKS)
def unpack(packed: bytes, key: str) -> bytes:
    size, width = np.frombuffer(packed[:8], "<u4").tolist()
    shuffled = np.frombuffer(_CODEC.decompress(packed[8:], size), np.uint8)
    content = shuffled.reshape(width, -1).T.tobytes()
    if _key(content) != key:
        raise ValueError("A block does not have the content that it is named after.")
    return content


def split(document: Document) -> tuple[str, dict[str, Block]]:
    """The key of the document's own block, and all its blocks by key."""
    blocks: dict[str, Block] = {}
    inline = bytearray()

    def keep(block: Block) -> str:
        blocks[key := _key(block.content)] = block
        return key

    def stand_in(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"A {type(value).__name__} cannot be saved.")
        place: Any = len(inline)
        if value.nbytes > INLINE_BYTES:
            place = [keep(Block(piece, value.itemsize)) for piece in _pieces(value)]
        else:
            inline.extend(value.tobytes())
        return {_ARRAY: [value.dtype.str, value.shape, place]}

    text = json.dumps(document, default=stand_in, separators=(",", ":")).encode()
    return keep(Block(text + b"\n" + inline)), blocks


def join(key: str, packed: Mapping[str, bytes]) -> Document:
    """The document whose own block is `key`. Tuples come back as lists."""
    text, _, inline = unpack(packed[key], key).partition(b"\n")

    def array(node: dict[str, Any]) -> Any:
        if _ARRAY not in node:
            return node
        dtype, shape, place = node[_ARRAY]
        if isinstance(place, int):
            return np.frombuffer(inline, dtype, int(np.prod(shape)), place).reshape(shape).copy()
        content = bytearray().join(unpack(packed[piece], piece) for piece in place)
        return np.frombuffer(content, dtype).reshape(shape)

    return json.loads(text, object_hook=array)


def _key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _pieces(array: np.ndarray) -> Iterator[bytes]:
    """Long rows are cut where their content says, so the cuts stay when the oldest is dropped."""
    content, row = array.tobytes(), array.nbytes // len(array)
    size = max(BLOCK_BYTES, 1 << (len(content) // MOST_BLOCKS).bit_length())
    if not LEAST_ROW_BYTES <= row <= size:
        size -= size % array.itemsize
        yield from (content[at : at + size] for at in range(0, len(content), size))
        return
    start = 0
    for end in range(row, len(content) + 1, row):
        is_cut = zlib.crc32(content[end - row : end]) % size < row and end - start >= size // 4
        if is_cut or end - start >= 2 * size or end == len(content):
            yield content[start:end]
            start = end
