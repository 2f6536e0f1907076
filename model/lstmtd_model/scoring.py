"""Running tallies of how well a network does within a block of trials."""

from typing import NamedTuple

from lstmtd_model.arithmetic import Array, maximum
from lstmtd_model.kernel.symbols import if_less


class Moment(NamedTuple):
    """What a tally sees of one step."""

    y: Array  # the prediction that was made for this step
    us: Array
    mark: Array  # 1 on a trial's last step
    ideal: Array  # the ideal observer's prediction, in tests against it
    tolerance: Array  # a prediction nearer than this to the US is right


class TrainingTally(NamedTuple):
    squared_error: Array
    run: Array  # steps on end that were right
    reward_in_run: Array
    longest_run: Array  # of the runs that held a reward

    def after(self, now: Moment) -> "TrainingTally":
        error = now.us - now.y
        run = if_less(abs(error), now.tolerance, self.run + 1, 0.0)
        reward_in_run = if_less(abs(error), now.tolerance, self.reward_in_run + now.us, 0.0)
        return TrainingTally(
            squared_error=self.squared_error + error * error,
            run=run,
            reward_in_run=reward_in_run,
            longest_run=if_less(
                0.0, reward_in_run, maximum(self.longest_run, run), self.longest_run
            ),
        )


class TrialTally(NamedTuple):
    """The frozen test where reward is predictable: how many trials are right on every step."""

    slipped: Array  # 1 once a step has been wrong since the previous trial ended
    paid: Array  # 1 once there has been a reward since then
    trials: Array
    wrong: Array
    rewarded: Array
    rewarded_wrong: Array

    def after(self, now: Moment) -> "TrialTally":
        slipped = if_less(abs(now.us - now.y), now.tolerance, self.slipped, 1.0)
        paid = if_less(0.0, now.us, 1.0, self.paid)
        return TrialTally(
            slipped=slipped * (1 - now.mark),
            paid=paid * (1 - now.mark),
            trials=self.trials + now.mark,
            wrong=self.wrong + slipped * now.mark,
            rewarded=self.rewarded + paid * now.mark,
            rewarded_wrong=self.rewarded_wrong + paid * slipped * now.mark,
        )

    def passed(self, steps: int) -> Array:
        # Rewarded trials count on their own too, or silence would pass where they are rare.
        result: Array = (
            (self.rewarded > 0)
            & (10 * self.wrong <= self.trials)
            & (10 * self.rewarded_wrong <= self.rewarded)
        )
        return result


class GainTally(NamedTuple):
    """The frozen test where reward is uncertain: how near y is to the ideal observer's p.

    In expectation (us − y)² = (us − p)² + (y − p)². So the share that a network achieves of the
    observer's gain over the base rate p̄ is 1 − Σ(y − p)² / Σ(p − p̄)², free of the luck of the draw.
    """

    regret: Array
    ideal: Array
    ideal_squared: Array

    def after(self, now: Moment) -> "GainTally":
        miss = now.y - now.ideal
        return GainTally(
            regret=self.regret + miss * miss,
            ideal=self.ideal + now.ideal,
            ideal_squared=self.ideal_squared + now.ideal * now.ideal,
        )

    def passed(self, steps: int) -> Array:
        gain = self.ideal_squared - self.ideal * self.ideal / steps
        result: Array = (gain > 0) & (self.regret <= 0.5 * gain)
        return result


Test = type[TrialTally] | type[GainTally]
