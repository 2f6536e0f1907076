"""A variant of the paper's model, which inherits all but what it changes."""

from lstmtd_model import LSTM, join


class CriticBias(LSTM):
    """The LSTM and TD(λ) model of Rivest et al. (2014), with a constant feature for the critic."""

    name, title = "critic_bias", "LSTM + bias"

    @classmethod
    def sizes(cls, parameters, task):
        sizes = super().sizes(parameters, task)
        return sizes | {"feature": sizes["feature"] + 1}

    def features(self, was, rates, cs):
        return join(super().features(was, rates, cs), 1)
