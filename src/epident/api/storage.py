"""A fit on disk: posterior.nc, and in `stored` all else that reloading it needs.

Nothing stored depends on the clock, so the same seed gives the same bytes.
"""

import io
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5netcdf  # type: ignore[import-untyped]
import numpy as np

from epident.files import read_study, write_study
from epident.files.manifest import check_intact, digest, read_manifest
from epident.model.errors import InputError
from epident.model.posterior import Diagnostic, Posterior, Snapshots

_DRAWS = "posterior.nc"
_STORED = "stored"
_RECORD = f"{_STORED}/fit.json"
_SNAPSHOTS = f"{_STORED}/snapshots.npz"


def attributes(sample: Posterior, provenance: Mapping[str, Any]) -> dict[str, Any]:
    """The provenance and the verdict, in forms that NetCDF can hold."""
    verdict = {"converged": int(sample.converged), "sampler": sample.sampler}
    return {**provenance, "inputs": json.dumps(provenance["inputs"]), **verdict}


def write_posterior(sample: Posterior, provenance: Mapping[str, Any], folder: Path) -> None:
    (folder / _DRAWS).write_bytes(_netcdf(sample, attributes(sample, provenance)))
    write_study(sample.study, folder / _STORED)
    np.savez(folder / _SNAPSHOTS, **vars(sample.snapshots))
    files = [folder / _DRAWS, *sorted((folder / _STORED).iterdir())]
    record = {
        "provenance": dict(provenance),
        "converged": sample.converged,
        "run": {key: getattr(sample, key) for key in ("wanted_ess", "sampler", "iterations")},
        "quantities": list(sample.draws),
        # As text, because JSON has no infinity.
        "diagnostics": {
            name: {key: repr(value) for key, value in asdict(one).items()}
            for name, one in sample.diagnostics.items()
        },
        "notes": sample.study.notes,
        "files": {file.relative_to(folder).as_posix(): digest(file) for file in files},
    }
    (folder / _RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def read_posterior(folder: Path) -> tuple[Posterior, dict[str, Any]]:
    """The posterior and its provenance."""
    if not (folder / _RECORD).is_file():
        raise InputError(
            f"{folder}: there is no stored fit here (it has no {_RECORD}). Name the folder that "
            "`fit` wrote."
        )
    check_intact(folder, read_manifest(folder / _RECORD).files)
    record = json.loads((folder / _RECORD).read_bytes())
    study = replace(read_study(folder / _STORED / "study.toml"), notes=tuple(record["notes"]))
    with h5netcdf.File(folder / _DRAWS, "r") as file:
        draws = {name: file["posterior"][name][...] for name in record["quantities"]}
    with np.load(folder / _SNAPSHOTS) as arrays:
        snapshots = Snapshots(**arrays)
    diagnostics = {
        name: Diagnostic(float(one["ess"]), float(one["rhat"]))
        for name, one in record["diagnostics"].items()
    }
    sample = Posterior(study, draws, diagnostics, snapshots, seconds=math.nan, **record["run"])
    return sample, record["provenance"]


def _netcdf(sample: Posterior, attributes: Mapping[str, Any]) -> bytes:
    """Made in memory, since HDF5 copes badly with a full disk."""
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        group = file.create_group("posterior")
        file.attrs.update(attributes)
        group.attrs.update(attributes)
        sizes = dict(zip(("chain", "draw"), next(iter(sample.draws.values())).shape, strict=True))
        group.dimensions = sizes
        for dimension, size in sizes.items():
            group.create_variable(dimension, (dimension,), data=np.arange(size))
        for name, draws in sample.draws.items():
            group.create_variable(name, tuple(sizes), data=draws)
    return buffer.getvalue()
