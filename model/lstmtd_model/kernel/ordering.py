"""The order in which a CPU is given a step's operations. It changes only the speed."""

from bisect import insort
from collections import defaultdict

from lstmtd_model.kernel.symbols import Symbol

# Cycles until the result is there, on recent x86 cores.
_WAITS = {"fmul": 3, "times_power_of_two": 4, "fdiv": 11, "sqrt": 15}
_USUAL_WAIT = 2
_LOOK_AHEAD = 64
_MOST_OPERATIONS = 5000  # a larger step has enough to do side by side in any order


def interleaved(order: list[Symbol], vectors: int, most_live: int) -> list[Symbol]:
    """Later operations move up to where the core would wait, for as long as registers are free.

    This plays out a core that starts two multiplications and two other operations a cycle.
    Each operation is on so many `vectors`, and `most_live` results fit the registers.
    """
    if len(order) > _MOST_OPERATIONS:
        return order
    number = {symbol: k for k, symbol in enumerate(order)}
    needs = [{number[a] for a in symbol.arguments if isinstance(a, Symbol)} for symbol in order]
    users = defaultdict(list)
    for k, own in enumerate(needs):
        for argument in own:
            users[argument].append(k)
    uses_left, needs_left = [len(users[k]) for k in range(len(order))], [*map(len, needs)]
    multiplies = [symbol.operation == "fmul" for symbol in order]
    ready = [k for k, count in enumerate(needs_left) if not count]
    inputs_at, unit_free_at = [0.0] * len(order), [0.0, 0.0]
    now, live, chosen = 0.0, 0, []

    def growth(k: int) -> int:
        return (uses_left[k] > 0) - sum(uses_left[argument] == 1 for argument in needs[k])

    def start(k: int) -> float:
        return max(now, inputs_at[k], unit_free_at[multiplies[k]])

    while ready:
        room = max(0, most_live - live)
        k = min([ready[0], *(k for k in ready[1:_LOOK_AHEAD] if growth(k) <= room)], key=start)
        now, live = start(k), live + growth(k)
        unit_free_at[multiplies[k]] = now + vectors / 2
        ready.remove(k)
        chosen.append(order[k])
        for argument in needs[k]:
            uses_left[argument] -= 1
        for user in users[k]:
            done = now + _WAITS.get(order[k].operation, _USUAL_WAIT)
            inputs_at[user], needs_left[user] = max(inputs_at[user], done), needs_left[user] - 1
            if not needs_left[user]:
                insort(ready, user)
    return chosen
