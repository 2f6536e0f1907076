"""Runs a program once on symbols, and keeps only what its results need."""

from typing import Any

from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.symbols import Graph, Symbol

Place = tuple[str, int]  # a buffer and a row


def trace(program: Program, graph: Graph) -> dict[Place, Any]:
    """What each step must store: results, and the state that a later step reads."""
    was = graph.rows("state", program.rows)
    now, signals, dopamine = program.step(
        was, graph.rows("flags", program.flag_rows), graph.rows("amounts", program.amount_rows)
    )
    stores = {("signals", row): value for row, value in enumerate(signals[:, 0])}
    if program.leaves_dopamine:
        stores["amounts", 0] = dopamine[0, 0]
    pending = [*stores.values(), *was[: program.tally_rows.stop, 0]]
    seen = set()
    while pending:
        symbol = pending.pop()
        if not isinstance(symbol, Symbol) or symbol in seen:
            continue
        seen.add(symbol)
        pending.extend(symbol.arguments)
        if symbol.operation == "load" and symbol.arguments[0] == "state":
            value = now[symbol.arguments[1], 0]
            if value is not symbol:
                stores[symbol.arguments] = value
                pending.append(value)
    return stores


def order_of(graph: Graph, stores: dict[Place, Any]) -> list[Symbol]:
    """Depth first, so that few values wait in registers, but with independent sigmoids adjacent."""
    needed = {value for value in stores.values() if isinstance(value, Symbol)}
    used: set[Symbol] = set()
    for symbol in reversed(graph.symbols.values()):
        if symbol in needed or symbol in used:
            used.update(item for item in symbol.arguments if isinstance(item, Symbol))
    order: dict[Symbol, None] = {}

    def visit(symbol: Any) -> None:
        if isinstance(symbol, Symbol) and symbol not in order and symbol.operation != "load":
            for argument in symbol.arguments:
                visit(argument)
            order[symbol] = None

    for symbol in graph.symbols.values():
        if symbol.operation == "fdiv" if symbol in used else symbol in needed:
            visit(symbol)
    return list(order)
