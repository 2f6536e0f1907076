"""Findings: each a design, a rule, and where both come from, in a file of its own."""

import inspect
import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from numpy.typing import ArrayLike

from lstmtd.checks import Check
from lstmtd.scorecard.group import Group
from lstmtd_model.kernel.blame import blamed_on
from lstmtd_model.specs.model import Ability
from lstmtd_model.validation import InputError

Standing = Literal["abstract", "code", "data", "recalled"]
STANDINGS: dict[Standing, str] = {
    "abstract": "Read in an abstract or a caption",
    "code": "Read in the authors' code",
    "data": "Computed from the authors' data",
    "recalled": "Recalled, and not checked against the paper",
}
LEFT_OUT = {
    "The cue response outlasts licking in extinction (Jeong et al. 2022)": (
        "It needs a model of behaviour. Finding 19 scores only the other half of that result."
    ),
    "Adaptation to the range of sizes (Tobler et al. 2005)": "No built-in model can adapt so.",
    "Reward size as a sign of a hidden block (Babayan et al. 2018)": (
        "Our trials are drawn independently, so there are no hidden blocks."
    ),
    "Ramps": "They are disputed, and we have no agreed design and rule for them.",
    "Tests without trials, or with optogenetics (Jeong et al. 2022)": (
        "Our trials cannot overlap, and a design cannot clamp dopamine."
    ),
}


class Plot(NamedTuple):
    """What a cell's figure shows: for each line, the median and quartiles over networks."""

    x_label: str
    x: ArrayLike | Sequence[str]
    lines: Mapping[str, ArrayLike]  # [x, network]
    y_label: str = "Dopamine"
    log_x: bool = False


class Result(NamedTuple):
    checks: list[Check]  # a model passes if all their rules hold
    plot: Plot


Judge = Callable[[Sequence[Group]], Result]


@dataclass(frozen=True)
class Finding:
    key: str
    title: str
    design: Path
    source: str
    facts: Mapping[Standing, str]
    judge: Judge
    needs: Ability | None
    contested: bool

    @property
    def method(self) -> str:
        return " ".join((self.judge.__doc__ or "").split())


def finding(
    key: str | int,
    title: str,
    *,
    design: str,
    source: str,
    facts: Mapping[Standing, str],
    needs: Ability | None = None,
    contested: bool = False,
) -> Callable[[Judge], Finding]:
    """Makes a finding of a function, whose docstring says how it is tested.

    `design` is a spec's file, relative to the function's own. The function gets a `Group` for each
    condition of each phase, in order.
    """
    for standing in facts.keys() - STANDINGS.keys():
        raise ValueError(f"A fact's standing is one of {', '.join(STANDINGS)}, not {standing!r}.")
    if needs and needs not in get_args(Ability):
        raise ValueError(f"`needs` is one of {get_args(Ability)}, not {needs!r}.")

    def decorate(judge: Judge) -> Finding:
        path = (Path(inspect.getfile(judge)).parent / design).resolve()
        return Finding(str(key), title, path, source, facts, judge, needs, contested)

    return decorate


def load(wanted: Iterable[str | int | Path] = ()) -> list[Finding]:
    """Built-in findings by their numbers, and your own by their files. By default, all built in."""
    files = sorted(Path(__file__).with_name("findings").glob("[!_]*.py"))
    every = (item for path in files for item in _findings_in(path))
    built_in = {item.key: item for item in sorted(every, key=lambda item: int(item.key))}
    chosen: dict[str, Finding] = {}
    for name in dict.fromkeys(map(str, wanted)):
        if name in built_in:
            chosen[name] = built_in[name]
            continue
        if not Path(name).expanduser().is_file():
            cure = f"give a number from 1 to {len(built_in)}, or a Python file"
            raise InputError("finding", f"there is no {name!r}; {cure}")
        for item in _findings_in(Path(name).expanduser()):
            if item.key in built_in | chosen:
                raise InputError(name, f"another finding has the key {item.key!r}; give it its own")
            chosen[item.key] = item
    return list((chosen or built_in).values())


def _findings_in(path: Path) -> list[Finding]:
    with blamed_on(path.resolve()):
        names = runpy.run_path(str(path.resolve()))
    if not (found := [item for item in names.values() if isinstance(item, Finding)]):
        raise InputError(str(path), "it has no function marked with @finding")
    return found
