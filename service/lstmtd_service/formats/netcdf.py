"""NetCDF, written a piece at a time."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from lstmtd_model.validation import InputError
from lstmtd_service.formats.hdf5 import guarded


def write_netcdf(
    path: Path, pieces: Iterable[xr.Dataset], provenance: Mapping[str, object]
) -> None:
    """Pieces are joined along their variables' first axis; shorter ones are padded with NaN."""
    with guarded(path) as target, h5netcdf.File(target, "w") as file:
        for name, value in provenance.items():
            file.attrs[name] = json.dumps(value) if isinstance(value, dict) else value
        written = 0
        for piece in pieces:
            lead = next(iter(piece.data_vars.values())).dims[0]
            for dim, size in piece.sizes.items():
                if dim not in file.dimensions:
                    file.dimensions[dim] = None
                needed = size + (written if dim == lead else 0)
                if needed > file.dimensions[dim].size:
                    file.resize_dimension(dim, needed)
            for key, values in piece.variables.items():
                if key not in file.variables:
                    _create(file, str(key), piece)
                if file.variables[key].dimensions != values.dims:
                    raise InputError(
                        "condition", f"the models' {key!r} differ in their axes; name one"
                    )
                start = [written if dim == lead else 0 for dim in values.dims]
                place = tuple(slice(a, a + n) for a, n in zip(start, values.shape, strict=True))
                data = values.values
                file.variables[key][place] = data.astype(object) if data.dtype.kind == "U" else data
            written += piece.sizes[lead]
            target.check()


def _create(file: h5netcdf.File, name: str, piece: xr.Dataset) -> None:
    values = piece[name]
    options: dict[str, object] = {"chunks": tuple(max(1, min(size, 1024)) for size in values.shape)}
    if values.dtype.kind == "f":
        options["fillvalue"] = np.nan
    dtype = h5py.string_dtype() if values.dtype.kind in "UO" else values.dtype
    variable = file.create_variable(name, values.dims, dtype, **options)
    variable.attrs.update(values.attrs)
    labels = [str(key) for key in values.coords if key not in values.dims]
    if name in piece.data_vars and labels:
        variable.attrs["coordinates"] = " ".join(labels)
