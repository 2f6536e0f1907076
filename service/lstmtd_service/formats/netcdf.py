"""NetCDF, written a piece at a time."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError
from lstmtd_service.formats.hdf5 import Names, guarded


def write_netcdf(
    path: Path, pieces: Iterable[xr.Dataset], provenance: Mapping[str, object]
) -> None:
    """Pieces are joined along their variables' first axis; shorter ones are padded with NaN."""
    with (
        guarded(path) as target,
        h5py.File(target, "w", track_order=True) as hdf5,
        h5netcdf.File(hdf5, "w") as file,
    ):
        for name, value in provenance.items():
            file.attrs[name] = json.dumps(value) if isinstance(value, dict) else value
        variables: dict[Hashable, _Growing] = {}
        sizes, written, names = Counter[Hashable](), 0, Names()
        for piece in pieces:
            lead = next(piece.variables[name] for name in piece.data_vars).dims[0]
            for dim, size in piece.sizes.items():
                if dim not in sizes:
                    file.dimensions[dim] = None
                sizes[dim] = max(sizes[dim], size + (written if dim == lead else 0))
            for key, values in piece.variables.items():
                if key not in variables:
                    _create(file, names[str(key)], piece[key], key in piece.data_vars)
                    variables[key] = _Growing(hdf5[names[str(key)]], values.dims)
                if variables[key].dims != values.dims:
                    raise InputError(
                        "condition", f"the models' {key!r} differ in their axes; name one"
                    )
                variables[key].write(
                    [written * (dim == lead) for dim in values.dims], values.values
                )
            written += piece.sizes[lead]
            target.check()
        for dim, size in sizes.items():
            file.resize_dimension(dim, size)


class _Growing:
    """A variable, written through h5py: h5netcdf takes a millisecond for each piece."""

    def __init__(self, dataset: h5py.Dataset, dims: tuple[Hashable, ...]) -> None:
        self._dataset, self.dims, self._shape = dataset, dims, dataset.shape

    def write(self, start: list[int], data: Array) -> None:
        ends = [first + size for first, size in zip(start, data.shape, strict=True)]
        if any(end > size for end, size in zip(ends, self._shape, strict=True)):
            self._shape = tuple(map(max, ends, self._shape))
            self._dataset.resize(self._shape)
        place = tuple(map(slice, start, ends))
        self._dataset[place] = data.astype(object) if data.dtype.kind == "U" else data


def _create(file: h5netcdf.File, name: str, values: xr.DataArray, is_data: bool) -> None:
    options: dict[str, object] = {"chunks": tuple(max(1, min(size, 1024)) for size in values.shape)}
    if values.dtype.kind == "f":
        options["fillvalue"] = np.nan
    dtype = h5py.string_dtype() if values.dtype.kind in "UO" else values.dtype
    variable = file.create_variable(name, values.dims, dtype, **options)
    variable.attrs.update(values.attrs)
    labels = [str(key) for key in values.coords if key not in values.dims]
    if is_data and labels:
        variable.attrs["coordinates"] = " ".join(labels)
