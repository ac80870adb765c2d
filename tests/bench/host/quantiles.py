# SPDX-License-Identifier: GPL-2.0
"""How far each one's quantiles lie from those of the sorted data."""
import array
import math
import random
from fractions import Fraction

from . import vm
from .report import figure, table

EVENTS = 50000
SEED = 1
QUANTILES = {'p50': Fraction(1, 2), 'p90': Fraction(9, 10),
             'p99': Fraction(99, 100), 'p99.9': Fraction(999, 1000)}
DISTRIBUTIONS = {
    'uniform': lambda rng: rng.uniform(1e3, 1e6),
    'log-normal': lambda rng: rng.lognormvariate(math.log(5e4), 1),
    'bimodal': lambda rng: (rng.gauss(2e4, 2e3) if rng.random() < 0.8
                            else rng.gauss(5e6, 5e5)),
    'heavy-tailed': lambda rng: 1e4 * rng.paretovariate(1.1),
}


def from_bcachefs(sixteenths, quantile):
    """Interpolate between its 15 estimates. It has none for the tail."""
    below, share = divmod(quantile * 16, 1)
    if below >= len(sixteenths):
        return None
    low, high = sixteenths[below - 1:below + 1]
    return low + (high - low) * share


def from_log2(buckets, quantile):
    """Interpolate inside the bucket, as Prometheus does."""
    rank = quantile * EVENTS
    for power, count in sorted(buckets):
        if rank <= count:
            return 2 ** (power - 1) * (1 + rank / count)
        rank -= count


def estimates(samples, name):
    (count, *ours), = samples[f'{name}/ours']
    sixteenths, = samples[f'{name}/bcachefs']
    buckets = samples[f'{name}/log2']
    if count != EVENTS or sum(hits for _, hits in buckets) != EVENTS:
        raise vm.Invalid(f'{name}: not every event was counted')
    return {
        'ours': ours,
        'bcachefs': [from_bcachefs(sixteenths, q) for q in QUANTILES.values()],
        'log2 buckets': [from_log2(buckets, q) for q in QUANTILES.values()],
    }


def quantiles():
    """Quantile error on four seeded distributions."""
    truths = {}
    for name, draw in DISTRIBUTIONS.items():
        rng = random.Random(SEED)
        data = array.array('Q', (round(draw(rng)) for _ in range(EVENTS)))
        (vm.BUILD / name).write_bytes(data.tobytes())
        ordered = sorted(data)
        truths[name] = [ordered[math.ceil(q * EVENTS) - 1]
                        for q in QUANTILES.values()]
    samples = vm.measure('quantiles', *(vm.BUILD / name for name in truths),
                         modules=vm.MODULE)

    rows, ours = [], []
    for name, truth in truths.items():
        for method, values in estimates(samples, name).items():
            errors = [None if value is None else 100 * float(value / true - 1)
                      for value, true in zip(values, truth)]
            rows.append([f'{name}, {method}',
                         *('none' if error is None else f'{error:+.1f}%'
                           for error in errors)])
            if method == 'ours':
                ours += errors
    table(f'Error against the nearest rank of {EVENTS:,} events',
          ['Data and method', *QUANTILES], rows)
    figure('worst quantile error', max(map(abs, ours)), 2, '%')
