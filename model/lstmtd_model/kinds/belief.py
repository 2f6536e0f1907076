"""Belief-state TD: Starkweather et al. (2017), Hennig et al. (2023) and Qian et al. (2025).

The animal cannot see whether a trial is under way, so it infers that. It is given the design, as a
hidden Markov model, and learns only the value w of each hidden state. Kₒ[i, j] is the probability
of moving from state i to j and showing the observation o. A prime (′) marks the previous step.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.compiling import compiled
from lstmtd_model.kernel import kind
from lstmtd_model.kernel.kind import Block, Kind, Signal, Size
from lstmtd_model.kinds.critic import Rate
from lstmtd_model.tasks.hidden_states import REWARD, HiddenModel, hidden_model, tail_histories
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Fraction


class Weights(NamedTuple):
    critic: Annotated[Array, "state"]  # w


class Activity(NamedTuple):
    δ: Array
    V: Array


class Belief(Kind):
    """TD(0) on beliefs about the hidden state of the task (Starkweather et al. 2017)."""

    name, title = "belief", "Belief TD"
    references = (
        "Starkweather CK, Babayan BM, Uchida N, Gershman SJ (2017) Dopamine reward prediction "
        "errors reflect hidden-state inference across time. Nature Neuroscience 20:581.",
        "Qian L, Burrell M, et al. (2025) Prospective contingency explains behavior and dopamine "
        "signals during associative learning. Nature Neuroscience 28:1280.",
    )
    remark = (
        "has no value for a cue, or a compound, that its design lacks. An event at an impossible "
        "time resets its belief to waiting for a trial"
    )
    lacks = ("cues apart from their compounds",)
    training_trials, edition = 5000, 1
    signals: ClassVar = {"dopamine": Signal("δ"), "value": Signal("V")}

    class Parameters(kind.Parameters):
        alpha_td: Rate = 0.1
        """The critic's learning rate."""
        gamma: Fraction = 0.98995
        """The discount per step. By default, 0.98 for each 0.2 s."""

    @classmethod
    def defaults(cls, task: ResolvedTask) -> Mapping[str, object]:
        return {"gamma": task.clock.per_step(0.98, 0.2)}

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        hidden = hidden_model(task)
        own = {"hidden": hidden, "state": len(hidden.states), "trial": task.design.longest_trial}
        return super().sizes(parameters, task) | own

    @property
    def hidden(self) -> HiddenModel:
        hidden: HiddenModel = self.size["hidden"]
        return hidden

    def play(self, θ: Weights, rates: Any, block: Block, *, learn: bool) -> Activity:
        seen = (block.us != 0) * np.int16(REWARD)
        for cue in range(block.cs.shape[1]):
            seen |= block.cs[:, cue].astype(np.int16) << cue
        # A block opens with a gap.
        beliefs = np.zeros_like(θ.critic)
        beliefs[:, self.hidden.states.index(("gap", 0))] = 1
        δ, V = observe(
            self.hidden, θ.critic, beliefs, seen, block.us, block.steps,
            rates.alpha_td * learn, rates.gamma,
        )  # fmt: skip

        # It has no states for a trial whose cues it has never met in that combination.
        known = np.zeros(2 * REWARD, bool)
        known[self.hidden.observations % REWARD] = known[self.hidden.observations | REWARD] = True
        if not (met := known[seen]).all():
            now = np.arange(len(seen))[:, None]
            lost = now - np.maximum.accumulate(np.where(met, -np.inf, now)) < self.size["trial"]
            δ[lost] = V[lost] = np.nan
        return Activity(δ, V)

    def carry(self, parent: Self, weights: Array) -> Array:
        """Each state that both phases have keeps its value, and new ones start at 0.

        But once rewards are omitted, a wait that used to end in one leads through new tail states.
        They start with the value of that wait, or the dip would come before any omission had.
        """
        places = {state: place for place, state in enumerate(parent.hidden.states)}
        padded = np.pad(weights, ((0, 0), (0, 1)))
        carried = padded[:, [places.get(state, -1) for state in self.hidden.states]]
        histories = tail_histories(self.hidden.design) if self.hidden.design else {}
        for place, state in enumerate(self.hidden.states):
            odds = {} if state in places else histories.get(state, {})
            for history, share in odds.items():
                carried[:, place] += share / sum(odds.values()) * padded[:, places.get(history, -1)]
        return carried

    Weights, Activity = Weights, Activity


def observe(
    hidden: HiddenModel, w: Array, beliefs: Array, seen: Array, rewards: Array, steps: Array,
    α: Array, γ: Array, *, retry: bool = True,
) -> tuple[Array, Array]:  # fmt: skip
    """δ and V, as [step, network]. The weights and beliefs, [network, state], change in place.

    An impossible observation is tried again from the last state, which waits for a trial. If it is
    impossible there too, or without `retry`, all belief goes to that state.
    """
    δ, V = np.zeros((2, *seen.shape))
    K = hidden.first_edges, hidden.targets, hidden.observations, hidden.probabilities
    _learn(K, w, beliefs, seen, rewards, steps, α, γ, retry, δ, V)
    return δ, V


def _spread(K: Any, state: int, belief: float, o: int, b: Array, held: Array, count: int) -> int:
    """Add one state's part of b′·Kₒ to b. `held` lists the `count` states where b is not 0."""
    first_edges, targets, observations, probabilities = K
    for edge in range(first_edges[state], first_edges[state + 1]):
        flow = belief * probabilities[edge]
        if observations[edge] == o and flow > 0:
            if b[targets[edge]] == 0:
                held[count] = targets[edge]
                count += 1
            b[targets[edge]] += flow
    return count


@compiled(_spread)
def _learn(
    K: Any, weights: Array, beliefs: Array, seen: Array, rewards: Array, steps: Array,
    α: Array, γ: Array, retry: bool, δ: Array, V: Array,
) -> None:  # fmt: skip
    waiting = weights.shape[1] - 1
    # Few states are possible at once, so the previous belief is kept as a list.
    held, was_held = np.empty(waiting + 1, np.int64), np.empty(waiting + 1, np.int64)
    b, was_b = np.zeros(waiting + 1), np.empty(waiting + 1)
    for network in range(len(weights)):
        w, was_count = weights[network], 0
        for state in np.flatnonzero(beliefs[network]):
            was_held[was_count], was_b[was_count] = state, beliefs[network, state]
            was_count += 1

        for t in range(steps[network]):
            # 1. b = b′·Kₒ, divided by its sum
            o, count = seen[t, network], 0
            for k in range(was_count):
                count = _spread(K, was_held[k], was_b[k], o, b, held, count)
            if not count and retry:
                count = _spread(K, waiting, 1.0, o, b, held, count)
            if not count:
                held[0], b[waiting], count = waiting, 1.0, 1
            total = value = was_value = 0.0
            for k in range(count):
                total += b[held[k]]
                value += w[held[k]] * b[held[k]]
            value /= total

            # 2. δ = r + w·(γ·b − b′)
            for k in range(was_count):
                was_value += w[was_held[k]] * was_b[k]
            error = rewards[t, network] + γ[network] * value - was_value
            δ[t, network], V[t, network] = error, value

            # 3. w += α·δ·b′
            for k in range(was_count):
                w[was_held[k]] += α[network] * error * was_b[k]

            for k in range(count):
                was_held[k], was_b[k] = held[k], b[held[k]] / total
                b[held[k]] = 0
            was_count = count

        beliefs[network] = 0
        for k in range(was_count):
            beliefs[network, was_held[k]] = was_b[k]
