"""Runs a program once on symbols, and keeps only what its results need."""

from typing import NamedTuple

from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.symbols import Graph, Load, Place, Symbol, Value


class Traced(NamedTuple):
    order: list[Symbol]  # the operations to carry out
    stores: dict[Place, Value]  # results, and the state that a later step reads


def trace(program: Program) -> Traced:
    graph = Graph(program.precision)
    was = graph.rows("state", program.rows)
    now, signals, dopamine = program.step(
        graph,
        was,
        graph.rows("flags", program.flag_rows),
        graph.rows("amounts", program.amount_rows),
    )
    stores: dict[Place, Value] = {
        Place("signals", row): value for row, value in enumerate(signals[:, 0])
    }
    if program.leaves_dopamine:
        stores[Place("amounts", 0)] = dopamine[0, 0]
    pending: list[Value] = [*stores.values(), *was[: program.tally_rows.stop, 0]]
    seen: set[Value] = set()
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if isinstance(value, Symbol):
            pending.extend(value.arguments)
        elif isinstance(value, Load) and value.place.buffer == "state":
            following = now[value.place.row, 0]
            if following is not value:
                stores[value.place] = following
                pending.append(following)
    return Traced(_order(graph, stores), stores)


def _order(graph: Graph, stores: dict[Place, Value]) -> list[Symbol]:
    """Depth first, so that few values wait in registers, but with independent sigmoids adjacent."""
    needed = {value for value in stores.values() if isinstance(value, Symbol)}
    used: set[Symbol] = set()
    for symbol in reversed(graph.symbols.values()):
        if symbol in needed or symbol in used:
            used.update(item for item in symbol.arguments if isinstance(item, Symbol))

    order: dict[Symbol, None] = {}
    for root in graph.symbols.values():
        is_division = root in used and root.operation == "fdiv"
        is_result = root in needed and root not in used
        path = [root] if is_division or is_result else []  # a list, since chains can be long
        while path:
            waiting = (a for a in path[-1].arguments if isinstance(a, Symbol) and a not in order)
            if argument := next(waiting, None):
                path.append(argument)
            else:
                order[path.pop()] = None
    return list(order)
