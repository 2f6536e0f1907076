"""The bundle: one experiment as a zip of a JSON manifest and typed arrays. docs/formats.md has it.

Its arrays are in a canonical form, so two runs agree exactly if and only if their members do.
"""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal

from pydantic import BaseModel

from lstmtd_model.kernel.shape import Shape
from lstmtd_model.specs.experiment import Block, Spec, Swept
from lstmtd_model.validation import Index, InputError, Text, parse
from lstmtd_results.documents import read_json
from lstmtd_results.schemas import Provenance

MANIFEST = "manifest.json"
_MOST_MANIFEST_BYTES = 10_000_000


class Manifest(BaseModel):
    format: Literal["lstmtd-bundle"]
    format_version: int
    provenance: Provenance
    network_steps: int
    notes: list[Text]
    phase: Block = 1
    inherited: Swept = {}
    conditions: list[Index] = []  # from format 2 on, each has a `StoredCondition`


class StoredCondition(BaseModel):
    values: Swept
    spec: Spec
    shape: Shape


FORMAT_VERSION = 2


class Bundle:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.names = archive, set(archive.namelist())
        if archive.getinfo(MANIFEST).file_size > _MOST_MANIFEST_BYTES:
            raise ValueError("its manifest is too large")
        document = self.json(MANIFEST)
        if document["format_version"] > FORMAT_VERSION:
            raise InputError("bundle", "a later release of lstmtd made it; upgrade to open it")
        self.manifest = parse(Manifest, document, "bundle")

    @property
    def unpacked_bytes(self) -> int:
        return sum(item.file_size for item in self.archive.infolist())

    def json(self, name: str) -> Any:
        return read_json(self.archive.read(name))

    def digests(self) -> dict[str, str]:
        """Of all that training produced."""
        return {
            name: hashlib.sha256(self.archive.read(name)).hexdigest()
            for name in sorted(self.names)
            if name.startswith("conditions/") and name.endswith(".npy")
        }


@contextmanager
def open_bundle(file: IO[bytes]) -> Iterator[Bundle]:
    """Any damage that is met while it is open becomes an `InputError`."""
    try:
        with zipfile.ZipFile(file) as archive:
            yield Bundle(archive)
    except InputError:
        raise
    except (
        zipfile.BadZipFile, zlib.error, io.UnsupportedOperation, EOFError, LookupError, TypeError,
        ValueError, RuntimeError, OverflowError,
    ) as error:  # fmt: skip
        cause = " ".join(str(error).split())[:200]
        raise InputError("bundle", f"it is damaged ({cause}); export it again") from None
