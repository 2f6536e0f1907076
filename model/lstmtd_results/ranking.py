"""Results across conditions: a sweep's ranking, and a search's capacities."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.statistics import median_of_counts, wilson
from lstmtd_model.studies.capacity import INTERVAL, SearchPlan
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.counts import Counts
from lstmtd_results.schemas import Capacity, Rank


def rank(conditions: Sequence[Counts], by: list[str]) -> list[Rank]:
    """Best first: by success rate, then speed. Conditions alike in the fields `by` are pooled."""
    swept = list(conditions[0].swept)
    for path in by:
        if path not in swept:
            hint = nearest(path, swept) if swept else "this experiment sweeps nothing"
            raise InputError("by", f"{path!a:.80} is not swept; {hint}")
    groups = defaultdict(list)
    for row in conditions:
        if row.reached_criterion is not None:
            groups[json.dumps({path: row.swept[path] for path in by or swept})].append(row)

    ranks = []
    for values, rows in groups.items():
        done = [row for row in rows if row.finished == row.networks]
        networks = sum(row.networks for row in done)
        reached = sum(row.reached_criterion or 0 for row in done)
        blocks: Counter[int] = Counter()
        for row in done:
            blocks.update(dict(row.criterion_blocks))
        ranks.append(
            Rank(
                values=json.loads(values),
                networks=networks,
                pending=sum(row.networks for row in rows) - networks,
                reached_criterion=reached,
                success_rate=reached / networks if networks else None,
                success_interval=wilson(reached, networks),
                median_blocks_to_criterion=median_of_counts(blocks),
            )
        )
    return sorted(
        ranks,
        key=lambda r: (not r.networks, -(r.success_rate or 0), r.median_blocks_to_criterion or 0),
    )


def capacities(spec: Spec, conditions: Sequence[Counts]) -> list[Capacity]:
    search_plan, results = SearchPlan.of(spec), []
    for number, values in enumerate(search_plan.series):
        rows = [row for row in conditions if row.number % len(search_plan.series) == number]
        learned = [row.swept[INTERVAL] for row in rows if row.reached_criterion]
        ending = "failures" if len(rows) - len(learned) >= search_plan.failures else "max_interval"
        results.append(
            Capacity(
                values=values,
                capacity_s=max(learned, default=None),
                ended_by=ending if all(row.finished == row.networks for row in rows) else None,
                interval_s=[row.swept[INTERVAL] for row in rows],
                reached_criterion=[row.reached_criterion or 0 for row in rows],
                networks=spec.networks,
            )
        )
    return results
