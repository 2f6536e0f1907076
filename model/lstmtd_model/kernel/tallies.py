"""Running tallies of how well a network does within a block of trials."""

from typing import NamedTuple

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.functions import where
from lstmtd_model.kernel.tensor import Tensor


class Moment(NamedTuple):
    """What a tally sees of one step."""

    y: Tensor  # the prediction that was made for this step
    us: Tensor
    mark: Tensor  # 1 on a trial's last step
    ideal: Tensor  # the ideal observer's prediction, in tests against it
    tolerance: Tensor  # a prediction nearer than this to the US is right


class TrainingTally(NamedTuple):
    squared_error: Tensor
    run: Tensor  # steps on end that were right
    reward_in_run: Tensor
    longest_run: Tensor  # of the runs that held a reward

    def after(self, now: Moment) -> "TrainingTally":
        error = now.us - now.y
        run = where(abs(error) < now.tolerance, self.run + 1, 0)
        reward_in_run = where(abs(error) < now.tolerance, self.reward_in_run + abs(now.us), 0)
        return TrainingTally(
            squared_error=self.squared_error + error * error,
            run=run,
            reward_in_run=reward_in_run,
            longest_run=where(reward_in_run > 0, self.longest_run.maximum(run), self.longest_run),
        )


class TrialTally(NamedTuple):
    """The frozen test where reward is predictable: how many trials are right on every step."""

    slipped: Tensor  # 1 once a step has been wrong since the previous trial ended
    paid: Tensor  # 1 once there has been a reward since then
    trials: Tensor
    wrong: Tensor
    rewarded: Tensor
    rewarded_wrong: Tensor

    def after(self, now: Moment) -> "TrialTally":
        slipped = where(abs(now.us - now.y) < now.tolerance, self.slipped, 1)
        paid = where(abs(now.us) > 0, 1, self.paid)
        return TrialTally(
            slipped=slipped * (1 - now.mark),
            paid=paid * (1 - now.mark),
            trials=self.trials + now.mark,
            wrong=self.wrong + slipped * now.mark,
            rewarded=self.rewarded + paid * now.mark,
            rewarded_wrong=self.rewarded_wrong + paid * slipped * now.mark,
        )

    @staticmethod
    def passed(totals: Array, steps: int) -> Array:
        """From [field, network] at the end of the block."""
        _, _, trials, wrong, rewarded, rewarded_wrong = totals
        # Rewarded trials count on their own too, or silence would pass where they are rare.
        result: Array = (rewarded > 0) & (10 * wrong <= trials) & (10 * rewarded_wrong <= rewarded)
        return result


class GainTally(NamedTuple):
    """The frozen test where reward is uncertain: how near y is to the ideal observer's p.

    In expectation (us − y)² = (us − p)² + (y − p)². So the share that a network achieves of the
    observer's gain over the base rate p̄ is 1 − Σ(y − p)² / Σ(p − p̄)², free of the luck of the draw.
    """

    regret: Tensor
    ideal: Tensor
    ideal_squared: Tensor

    def after(self, now: Moment) -> "GainTally":
        miss = now.y - now.ideal
        return GainTally(
            regret=self.regret + miss * miss,
            ideal=self.ideal + now.ideal,
            ideal_squared=self.ideal_squared + now.ideal * now.ideal,
        )

    @staticmethod
    def passed(totals: Array, steps: int) -> Array:
        regret, ideal, ideal_squared = totals
        gain = ideal_squared - ideal * ideal / steps
        result: Array = (gain > 0) & (regret <= 0.5 * gain)
        return result


Test = type[TrialTally] | type[GainTally]
