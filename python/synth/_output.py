"""Passes what programs print to Python's own streams, so that it shows in a notebook."""

import codecs
import sys

# A character may be split between two writes.
_decoders = {file: codecs.getincrementaldecoder("utf-8")("backslashreplace") for file in (1, 2)}


def write(file: int, data: bytes) -> None:
    stream = sys.stdout if file == 1 else sys.stderr
    if hasattr(stream, "buffer"):
        stream.flush()
        stream.buffer.write(data)
    else:
        stream.write(_decoders[file].decode(data))
    stream.flush()
