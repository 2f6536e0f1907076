"""A fingerprint of a kind's equations, which changes when what they compute does.

The equations run on hashes in place of numbers: each operation hashes its operands. So comments,
names and the order of lines make no difference, but any other term does, however seldom it acts.
"""

import hashlib

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.hashing import mix
from lstmtd_model.kernel.arithmetic import Arithmetic, Function, Operand, Operation
from lstmtd_model.kernel.kind import Block, Kind, Sizes, once_per_kind, rate_names
from lstmtd_model.tasks.paradigms import plain_task, sample_trials


class _Hashes(Arithmetic):
    def constant(self, values: Array) -> Array:
        return mix(values.astype(self.precision).astype(np.float64).view(np.uint64))

    def apply(self, operation: Operation, *operands: Operand) -> Array:
        hashes = [self.constant(np.array([x])) if isinstance(x, float) else x for x in operands]
        if operation in ("fadd", "fmul"):  # whose order changes no bit
            hashes = [hashes[0] + hashes[1]]
        result = _named(operation)
        for item in hashes:
            result = mix(result ^ item)
        return result

    def function(self, name: Function, z: Array) -> Array:
        return mix(_named(name) ^ z)


def fingerprint(kind: Kind, precision: str) -> str:
    arithmetic, digest = _Hashes(precision), hashlib.sha256(repr(kind.weight_shapes).encode())
    first = _column("weights", kind.count(kind.Weights))
    digest.update(kind.first_weights(first.T, _Hashes("float64")).tobytes())
    if kind.has("play"):
        digest.update(repr((kind.name, edition(type(kind)), sorted(kind.size.items()))).encode())
        return digest.hexdigest()[:16]
    rates = np.stack([_named(f"rate {name}") for name in rate_names(type(kind))])
    for learn in False, True:
        # Activity is known by what flows into it, not by its name. So steps go on until they tell
        # no more of its fields apart.
        sizes = (int(np.prod(shape)) for shape in kind.shapes(kind.Activity).values())
        weights, activity = [first], [_column("activity", size) for size in sizes]
        told_apart = [0, len({part.tobytes() for part in activity})]
        while len(told_apart) < 4 or told_apart[-1] > told_apart[-2]:
            stimuli = _column(f"step {len(told_apart)}", kind.size["cue"] + 1)
            weights, activity = kind.advance(
                arithmetic, np.concatenate(weights), np.concatenate(activity), rates,
                stimuli[1:], stimuli[0], learn,
            )  # fmt: skip
            fields = [part.tobytes() for part in activity]
            told_apart.append(len(set(fields)))
            digest.update(np.concatenate(weights).tobytes() + b"".join(sorted(fields)))
            for name, place in kind.signal_fields.items():
                digest.update(name.encode() + fields[place])
    return digest.hexdigest()[:16]


@once_per_kind
def edition(kind: type[Kind]) -> object:
    """A loop cannot run on hashes. Unless it declares an edition, it is known by its results."""
    if kind.edition is not None:
        return kind.edition
    task = plain_task(2)
    parameters = kind.parameters_for({}, task)
    sized, values = kind(Sizes(kind.sizes(parameters, task))), dict(parameters, step_s=task.step_s)
    rates = np.array([[values[name] or 0] for name in rate_names(kind)], float)
    weights = sized.first_weights(np.full((1, sized.count(kind.Weights)), 0.25)).T.copy()
    cs, us, omitted = sample_trials(task)
    block = Block(cs, us, omitted, np.zeros_like(us), np.array([len(us)]))
    results = [*sized.play_rows(weights, rates, block, True), weights]
    return [f"{number:.5g}" for part in results for number in part.ravel().round(9) + 0.0]


def _named(name: str) -> Array:
    return np.frombuffer(hashlib.sha256(name.encode()).digest()[:8], "<u8")


def _column(name: str, rows: int) -> Array:
    return mix(_named(name) + np.arange(rows, dtype=np.uint64))[:, None]
