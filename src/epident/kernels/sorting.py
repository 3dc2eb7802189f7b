"""Putting times in order without allocating."""

from epident.kernels.arrays import Floats, Ints
from epident.kernels.compiler import inline, inner

_FEW = 16


@inline
def _order_roughly(times: Floats, count: int, buckets: Ints, order: Ints) -> None:
    low = high = times[0]
    for k in range(count):
        low, high = min(low, times[k]), max(high, times[k])
        buckets[k + 1] = 0
    buckets[0] = 0
    scale = (count - 1) / (high - low) if high - low > 1e-300 else 0.0
    for k in range(count):
        buckets[int((times[k] - low) * scale) + 1] += 1
    for k in range(count):
        buckets[k + 1] += buckets[k]
    for k in range(count):
        bucket = int((times[k] - low) * scale)
        order[buckets[bucket]] = k
        buckets[bucket] += 1


@inner
def order_by_time(times: Floats, count: int, buckets: Ints, order: Ints) -> None:
    """Fill order[:count] with the positions of the finite times[:count] in stable ascending order.

    A bucket pass leaves little for insertion to do, so the cost is near linear.
    """
    if count > _FEW:
        _order_roughly(times, count, buckets, order)
    for k in range(count):
        moving, place = (order[k] if count > _FEW else k), k
        while place > 0 and times[order[place - 1]] > times[moving]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moving
