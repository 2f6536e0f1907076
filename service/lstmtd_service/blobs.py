"""Arrays as bytes, in NumPy's typed .npy format. Nothing stored is ever pickled."""

import io
from functools import lru_cache
from typing import Any

import numpy as np

from lstmtd_model.arrays import Array


def pack(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(blob: bytes) -> Array:
    """A read-only view of the blob, so that a false header cannot make us allocate anything."""
    start = 10 + int.from_bytes(blob[8:10], "little")
    shape, fortran, dtype = _header(blob[:start])
    return np.frombuffer(blob, dtype, offset=start).reshape(shape, order="F" if fortran else "C")


@lru_cache(maxsize=256)  # parsing a header takes longer than a probe
def _header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    file = io.BytesIO(header)
    npy: Any = np.lib.format  # which only recent releases give types
    npy.read_magic(file)
    shape, fortran, dtype = npy.read_array_header_1_0(file)
    return shape, fortran, dtype
