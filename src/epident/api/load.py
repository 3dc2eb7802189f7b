"""A result from an earlier day."""

from pathlib import Path

from epident.api import storage
from epident.api.fit import Fit
from epident.api.mle import MaximumLikelihoodFit
from epident.api.progress import announce_compilation
from epident.files.manifest import kinds_in
from epident.files.messages import listed
from epident.files.reading import PathLike
from epident.files.saved import Saved, read_saved
from epident.inference.mle.approximation import LABEL
from epident.model.errors import InputError


def load(folder: PathLike, kind: str | None = None) -> Fit | Saved:
    """Reload what was saved in a folder: a fit whole, or another result's tables and records.

    If several commands wrote there, `kind` names one. Without it, a fit comes first.
    """
    kinds = kinds_in(Path(folder))
    if kind == Fit.kind or (kind is None and (Fit.kind in kinds or not kinds)):
        return load_fit(folder)
    if kind is None and len(kinds) == 1:
        return read_saved(Path(folder), kinds[0])
    if kind not in kinds:
        raise InputError(
            f"{folder}: it holds the results of {listed(kinds) or 'no command'}. Name one of them, "
            'as in `load(folder, "design")`.'
        )
    return read_saved(Path(folder), kind)


def load_fit(folder: PathLike) -> Fit:
    """It needs no file from outside the folder."""
    announce_compilation()
    sample, provenance = storage.read_posterior(Path(folder))
    if sample.sampler == LABEL:
        return MaximumLikelihoodFit.reloaded(sample, provenance, Path(folder))
    return Fit(sample.study, sample, provenance)
