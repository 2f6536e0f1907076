from collections.abc import Sequence

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    finding,
    median,
)


@finding(
    10,
    "Blocking",
    design="../designs/blocking.yaml",
    source="Waelti, Dickinson & Schultz 2001, Nature 412:43",
    facts={
        "abstract": "The blocked cue X draws less than the control Y, though generalisation "
        "leaves it some response.",
        "recalled": "The cues lasted about 2 s. A reward draws more after X alone than after Y "
        "alone.",
    },
    needs="cues apart from their compounds",
)
def blocking(groups: Sequence[Group]) -> Result:
    """After both phases, X and Y are each probed alone, with a reward."""
    group = groups[-1]
    cue, reward = ([group.at(trial, time) for trial in ("X alone", "Y alone")] for time in (0, 2))
    checks = [
        Check("Cue, Y less X", "", median(cue[1] - cue[0]), above(0.1)),
        Check("Reward, after X less after Y", "", median(reward[0] - reward[1]), above(0.1)),
    ]
    return Result(checks, Plot("", ["X, blocked", "Y, control"], {"cue": cue, "reward": reward}))
