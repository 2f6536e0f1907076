"""Claims 1 to 6: how trained networks keep time, and what their dopamine does."""

from typing import Any

import pandas as pd

from lstmtd import analyses
from lstmtd.checks import (
    Check,
    above,
    below,
    median,
    proportion,
    share,
    share_difference,
    within,
)
from lstmtd.paper import figures
from lstmtd.paper.findings import Finding
from lstmtd.paper.study import PARADIGMS, Study


def representations_differ(study: Study) -> Finding:
    changed: list[dict[str, Any]] = [
        {"name": "brief CS", "cs_duration_s": 0.2, "us_at_s": []},
        {"name": "lasting CS", "cs_duration_s": 1.1, "us_at_s": []},
        {"name": "gap in CS", "cs_spans_s": [[0, 0.4], [0.6, 1.1]], "us_at_s": []},
    ]
    checks, probes = [], {}
    for size in study.sizes:
        lesions: list[dict[str, Any]] = [
            {"name": f"cell {c}", "like": "omission", "lesion": [c]} for c in range(size)
        ]
        for paradigm in "trace", "delay":
            probe = probes[paradigm, size] = study.probe(
                paradigm, size, ["normal", *changed, *lesions]
            )
            group = f"{paradigm}, M = {size}"
            brief, lasting, gap = (share(analyses.keeps_time(probe, t["name"], 1)) for t in changed)
            trace = paradigm == "trace"
            silenced = pd.concat(
                [analyses.keeps_time(probe, t["name"], 1) for t in lesions], axis=1
            )
            checks += [
                Check(
                    "Share on time after a brief CS", group, brief, (above if trace else below)(0.5)
                ),
                Check(
                    "Share on time in a lasting CS",
                    group,
                    lasting,
                    (below if trace else above)(0.5),
                ),
                Check("Share on time despite a gap in a lasting CS", group, gap),
                Check("Share that can spare some cell", group, share(silenced.any(axis=1))),
            ]
    return Finding(
        1,
        "Trace and delay conditioning keep time differently",
        "The two paradigms represent time very differently: trace needs working memory.",
        "On time means first expecting reward at 1 s ± 25%. If time is kept differently, "
        "trace networks carry it once a brief CS is gone and lose it if the CS lasts, and delay "
        "networks do the reverse. Success on a network's own CS follows from its having learned, "
        "so the other CS is the real test.",
        checks,
        figures.probes(probes, ["normal", "brief CS", "lasting CS", "gap in CS"], "cell_state"),
    )


def dopamine_transfers(study: Study) -> Finding:
    checks, probes = [], {}
    for size in study.sizes:
        crossed = {}
        for own, other in ("trace", "delay"), ("delay", "trace"):
            probe = probes[own, size] = study.probe(own, size, ["trace", "delay"])
            crossed[own] = analyses.dopamine_responses(probe, other)
            change = median(crossed[own].reward - analyses.dopamine_responses(probe, own).reward)
            statistic = "Dopamine at reward, other paradigm − own"
            checks.append(Check(statistic, f"{own}, M = {size}", change, within(0.25)))
        for at in "cue", "reward":
            difference = median(crossed["trace"][at], minus=crossed["delay"][at])
            statistic = f"Dopamine at {at}, trace tested on delay − delay tested on trace"
            checks.append(Check(statistic, f"M = {size}", difference, within(0.25)))
    return Finding(
        2,
        "Dopamine transfers between paradigms",
        "Dopamine differs little when a network trained on one paradigm is tested on the other.",
        "This can mean that a network responds alike to both paradigms, or that the two crossed "
        "tests give alike responses; we check both, by medians. Little is a quarter of the "
        "response to an unexpected reward, which is about 1.",
        checks,
        figures.dopamine_matrices(probes),
    )


def timing_starts_at_offset(study: Study) -> Finding:
    checks, probes = [], {}
    for size in study.sizes:
        probe = probes["trace", size] = study.probe("trace", size, ["omission", "long_cs"])
        times, group = analyses.expected_time(probe, "long_cs"), f"M = {size}"
        checks += [
            Check("Offset locking", group, median(analyses.offset_locking(probe)), above(0.5)),
            Check("Expected time with the longer CS (s)", group, median(times)),
            Check("Share that then never expect reward", group, share(times.isna())),
        ]
    return Finding(
        3,
        "In trace conditioning, timing starts at CS offset",
        "Trace networks time the reward from the end of the CS, not from its onset.",
        "The CS lasts 0.5 s longer, and no reward comes. Offset locking is the shift in expected "
        "time over 0.5 s: 0 for timing from onset, 1 from offset. Its median must be nearer to 1.",
        checks,
        figures.probes(probes, ["omission", "long_cs"], "prediction"),
    )


def second_reward_expected(study: Study) -> Finding:
    checks, probes = [], {}
    for size in study.sizes:
        for paradigm in "delay", "extended":
            probe = probes[paradigm, size] = study.probe(paradigm, size, ["normal", "long_cs"])
            times, group = analyses.second_reward(probe), f"{paradigm}, M = {size}"
            checks += [
                Check("Share expecting a second reward", group, share(times.notna()), above(0.5)),
                Check("Its time from CS onset (s)", group, median(times)),
            ]
    return Finding(
        4,
        "A lasting CS raises the expectation of a second reward",
        "If the CS stays on after the reward, a second reward is expected.",
        "The CS stays 3.5 s past the reward. Most networks must predict above 0.5 again.",
        checks,
        figures.probes(probes, ["normal", "long_cs"], "prediction"),
    )


def ramps_adapt(study: Study) -> Finding:
    checks, ratios = [], {}
    for size in study.sizes:
        parent = study.population("delay", size)
        before = analyses.leading_cells(parent.probe("normal", networks="learned", store=False))
        before = before.rename(index=parent.networks()["index"].to_dict())
        slowed = {}
        for interval_s in 1.0, 1.5:
            child = study.train(
                f"delay, M = {size}, then {interval_s} s",
                start_from=parent.id,
                task={"paradigm": "delay", "interval_s": interval_s},
                record={"networks": 0},
            )
            after = analyses.ramps(
                child.probe("normal", networks="learned", store=False)
            ).reset_index("cell")
            after = after.rename(index=child.networks()["index"].to_dict())
            both = before.join(after.add_suffix("_after"), how="inner").query("cell == cell_after")
            ratio = ratios[interval_s, size] = both.slope_per_s_after / both.slope_per_s
            slowed[interval_s] = share(ratio.between(0.5, 0.85))
        excess, group = share_difference(slowed[1.5], slowed[1.0]), f"M = {size}"
        checks += [
            Check(
                "Share of ramps slowed in proportion, less the control's", group, excess, above(0)
            ),
            Check("Share that relearned 1.5 s", group, share(child.networks().learned)),
            Check("Slope after / before", group, median(ratio)),
        ]
    return Finding(
        5,
        "Ramps adapt to a new delay by changing their rate",
        "The build-up of some units adapts to a new delay by changing its rate.",
        "Delay networks go on training at 1.5 s, or at 1 s as a control, as slopes drift anyway. "
        "We follow each network's steepest cell. Exact rescaling would make its slope 0.67 of what "
        "it was; we count ratios from 0.5 to 0.85, among networks that learned both times.",
        checks,
        figures.slope_ratios(ratios),
    )


def resembles_neurons(study: Study) -> Finding:
    checks, probes = [], {}
    for size in study.sizes:
        for paradigm in PARADIGMS:
            trials = ["normal", "omission", "unexpected"]
            probe = probes[paradigm, size] = study.probe(paradigm, size, trials)
            normal = analyses.dopamine_responses(probe, "normal")
            surprise = analyses.dopamine_responses(probe, "unexpected").reward - normal.reward
            dip = probe.dopamine.sel(trial="omission", time=slice(1.0, 1.3)).min("time")
            ramping = analyses.leading_cells(probe).query("shape != 'flat' and r_squared > 0.8")
            group, count = f"{paradigm}, M = {size}", probe.sizes["network"]
            checks += [
                Check("Dopamine at the cue", group, median(normal.cue), above(0.1)),
                Check("Unexpected − expected reward", group, median(surprise), above(0.1)),
                Check("Lowest dopamine on omission", group, median(dip), below(-0.1)),
                Check("Share with a ramp", group, proportion(len(ramping), count), above(0.5)),
            ]
    return Finding(
        6,
        "Activity resembles dopamine neurons and cortical ramps",
        "Dopamine-like bursts and dips, and ramps, arise from a predictive cost alone.",
        "By medians: a burst at the cue, less response to an expected reward than to an unexpected "
        "one, and a dip within 0.3 s of an omitted one, each by a tenth of a reward or more. Most "
        "networks' steepest cell must follow a straight line with R² over 0.8. We compare with "
        "these textbook features, not with recordings.",
        checks,
        figures.probes(probes, ["normal", "omission", "unexpected"], "dopamine"),
    )
