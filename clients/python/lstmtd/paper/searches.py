"""Claims 7 and 8: the grid search over learning rates, and the longest interval learned."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from lstmtd.checks import (
    Check,
    Estimate,
    above,
    at_most,
    median,
    near,
    proportion,
    share_difference,
)
from lstmtd.paper import figures
from lstmtd.paper.findings import Finding
from lstmtd.paper.study import PARADIGMS, Study
from lstmtd.run import Run

RATES = [0.0, *(10 ** (i / 2) for i in range(-4, 3))]
ALPHA, BETA, LAMBDA = "model.alpha_lstm", "model.beta", "model.lambda_lstm"
PAPER_CAPACITY_S = {"trace": 3.2, "delay": 9.9, "extended": 5.1}


def grid_spec(networks: int, sizes: Iterable[int], **axes: list[float]) -> dict[str, Any]:
    swept = {f"model.{name}": values for name, values in axes.items()}
    return {
        "networks": networks,
        "task": {"interval_s": 1.0},
        "training": {"stop": "criterion"},
        "sweep": swept | {"task.paradigm": list(PARADIGMS), "model.memory_blocks": list(sizes)},
    }


def grid_search(study: Study, networks: int = 16) -> Finding:
    def train(name: str, count: int, **axes: list[float]) -> Run:
        return study.train(name, **grid_spec(count, study.sizes, **axes))

    if study.full:
        whole = train("the whole grid", 30, alpha_lstm=RATES, beta=RATES, lambda_lstm=RATES)
        cube = whole.ranking([ALPHA, BETA, LAMBDA])
        plane, line = cube[cube[LAMBDA] == 0], cube[(cube[ALPHA] == 0.01) & (cube[BETA] == 1)]
    else:
        plane = train("α × β", networks, alpha_lstm=RATES, beta=RATES).ranking([ALPHA, BETA])
        line = train("λ", networks, lambda_lstm=RATES).ranking([LAMBDA])

    def success(rows: pd.DataFrame) -> Estimate:
        return proportion(int(rows.reached_criterion.sum()), int(rows.networks.sum()))

    papers = (plane[ALPHA] == 0.01) & (plane[BETA] == 1)
    rival, traced = plane[~papers].head(1), line[line[LAMBDA] > 0].head(1)
    column = plane[plane[BETA] != 1].groupby(BETA).reached_criterion.sum().idxmax()
    ours = success(plane[papers])
    checks = [
        Check("Success", "α = 0.01, β = 1, λ = 0", ours),
        Check(
            "Success of the best other (α, β), less the paper's",
            f"α = {rival[ALPHA].item():.3g}, β = {rival[BETA].item():.3g}",
            share_difference(success(rival), ours),
            at_most(0.05),
        ),
        Check(
            "Success at β = 1 over all α, less that of the next best β",
            f"β = {column:.3g}",
            share_difference(
                success(plane[plane[BETA] == 1]), success(plane[plane[BETA] == column])
            ),
            above(0),
        ),
        Check(
            "Success at the best λ > 0, less that at λ = 0",
            f"λ = {traced[LAMBDA].item():.3g}",
            share_difference(success(traced), success(line[line[LAMBDA] == 0])),
            at_most(0.05),
        ),
    ]
    if study.full:
        best = ", ".join(f"{s} = {cube[k].iloc[0]:.3g}" for s, k in zip("αβλ", cube, strict=False))
        gain = share_difference(success(cube.head(1)), ours)
        checks.append(
            Check("Success of the grid's best, less the paper's", best, gain, at_most(0.05))
        )
    scope = (
        "the whole grid"
        if study.full
        else "two slices: α × β at λ = 0, and λ at the paper's α and β"
    )
    return Finding(
        7,
        "The best learning rates",
        "Over a grid of α, β and λ, α = 0.01 with β = 1 is best, and λ brings no clear gain.",
        f"This is {scope}. Success is meeting the criterion, pooled over paradigms and sizes. The "
        "paper's choice stands if no rival beats it by more than five points. Rivals are picked "
        "for being best, which favours them.",
        checks,
        figures.grid_search(plane, line, {ALPHA: RATES, BETA: RATES}),
    )


def capacity(study: Study, repeats: int = 5) -> Finding:
    run = study.train(
        "capacity",
        task={"interval_s": 1.0},
        model={"memory_blocks": 1},
        search={"repeats": repeats},
        sweep={"task.paradigm": list(PARADIGMS)},
    )
    found = dict(list(run.capacities().groupby("task.paradigm").capacity_s))
    checks = [
        Check("Longest interval learned (s)", paradigm, median(found[paradigm]), near(paper, 0.25))
        for paradigm, paper in PAPER_CAPACITY_S.items()
    ]
    for longer, shorter in ("delay", "extended"), ("extended", "trace"):
        difference = median(found[longer], minus=found[shorter])
        checks.append(Check("Difference (s)", f"{longer} − {shorter}", difference, above(0)))
    return Finding(
        8,
        "The longest interval that one memory block learns",
        "One block learns up to 3.2 s (trace), 9.9 s (delay) and 5.1 s (extended).",
        f"From 1 s upward by 0.1 s, with 20 fresh networks an interval, until five intervals have "
        f"had no success; medians of {repeats} such searches. The paper does not state the CS and "
        "US durations, and ours were chosen by these three numbers. So agreement here is "
        "a calibration, not a confirmation.",
        checks,
        run.plot_capacity(),
    )
