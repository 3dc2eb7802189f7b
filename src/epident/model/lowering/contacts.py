"""Logs and groups as known contacts and pools."""

import numpy as np

from epident.kernels import layout
from epident.kernels.arrays import Floats, Ints
from epident.model.routes import Contacts, GroupRoute, LogRoute
from epident.model.study import Study

# Up to this size a group is cheaper as a list of contacts, and its guide is sharper.
LARGEST_LISTED_GROUP = 12


def starts_of(sorted_owners: Ints, owners: int) -> Ints:
    """Each owner's first row, and one more for the end."""
    return np.searchsorted(sorted_owners, np.arange(owners + 1)).astype(np.int64)


def _group_sizes(groups: Ints) -> Ints:
    """The size of each person's group, or 0."""
    return np.where(groups >= 0, np.bincount(groups + 1)[groups + 1], 0)


def _small_groups(route: GroupRoute, duration: float) -> Contacts:
    sizes = _group_sizes(route.groups)
    members = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_LISTED_GROUP))
    members = members[np.argsort(route.groups[members], kind="stable")]
    gaps = range(1, LARGEST_LISTED_GROUP + 1)
    a = np.concatenate([members[:-gap] for gap in gaps])
    b = np.concatenate([members[gap:] for gap in gaps])
    together = route.groups[a] == route.groups[b]
    ones = np.ones(together.sum())
    return Contacts(a[together], b[together], 0 * ones, duration * ones, ones)


def lower_contacts(study: Study) -> layout.Contacts:
    none: Ints = np.empty(0, dtype=np.int64)
    logs = {0: Contacts(none, none, np.empty(0), np.empty(0), np.empty(0))}
    for source, route in enumerate(study.routes, start=1):
        if isinstance(route, GroupRoute):
            logs[source] = _small_groups(route, study.duration)
        elif isinstance(route, LogRoute) and route.contacts is not None:
            logs[source] = route.contacts

    def column(name: str) -> Floats:
        return np.concatenate([getattr(log, name) for log in logs.values()])

    a, b = column("a").astype(np.int64), column("b").astype(np.int64)
    entry, exit_ = study.cohort.entry, study.cohort.exit
    start = np.maximum(column("start"), np.maximum(entry[a], entry[b]))
    end = np.minimum(column("end"), np.minimum(exit_[a], exit_[b]))
    kept = np.flatnonzero(start < end)
    person = np.concatenate([a[kept], b[kept]])
    order = np.argsort(person, kind="stable")
    rows = np.tile(kept, 2)[order]
    return layout.Contacts(
        first=starts_of(person[order], study.size),
        partner=np.concatenate([b[kept], a[kept]])[order],
        source=np.repeat(list(logs), [len(log) for log in logs.values()])[rows],
        start=start[rows],
        end=end[rows],
        weight=column("weight")[rows],
    )


def lower_pools(study: Study) -> layout.Pools:
    sources: list[int] = []
    columns, members = [], []
    for source, route in enumerate(study.routes, start=1):
        if not isinstance(route, GroupRoute):
            continue
        pooled = np.flatnonzero(_group_sizes(route.groups) > LARGEST_LISTED_GROUP)
        if len(pooled) == 0:
            continue
        _, local, sizes = np.unique(route.groups[pooled], return_inverse=True, return_counts=True)
        columns.append(np.full(study.size, -1))
        columns[-1][pooled] = len(sources) + local
        for group in np.split(pooled[np.argsort(local, kind="stable")], np.cumsum(sizes)[:-1]):
            sources.append(source)
            members += [group, group]
    return layout.Pools(
        pool_of=np.array(columns, dtype=np.int64).reshape(len(columns), study.size).T.copy(),
        source=np.array(sources, dtype=np.int64),
        first_member=np.cumsum([0, *map(len, members)]),
        members=np.concatenate([np.empty(0, dtype=np.int64), *members]),
    )
