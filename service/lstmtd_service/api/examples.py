"""Request bodies for the OpenAPI page. Tests run every one."""

from fastapi.openapi.models import Example

SPECS = {
    "delay": Example(
        summary="Delay conditioning, with the paper's defaults",
        value={"name": "Delay, 1 s", "task": {"paradigm": "delay"}},
    ),
    "probability": Example(
        summary="Reward on three trials in four",
        value={"task": {"paradigm": "delay", "reward_probability": 0.75}},
    ),
    "models": Example(
        summary="The LSTM beside the classic TD models",
        value={
            "task": {"paradigm": "delay"},
            "sweep": {"model.kind": ["lstm", "csc", "microstimulus", "presence"]},
        },
    ),
    "sweep": Example(
        summary="A sweep over paradigms and sizes",
        value={
            "task": {"interval_s": 1.0},
            "training": {"blocks": 100, "stop": "criterion"},
            "sweep": {"task.paradigm": ["delay", "extended"], "model.memory_blocks": [1, 2]},
        },
    ),
    "design": Example(
        summary="A design of your own: one cue is rewarded and another is not",
        value={
            "task": {
                "cues": ["tone", "light"],
                "trial_types": [
                    {
                        "name": "CS+",
                        "cues": [{"cue": "tone", "off_s": "reward"}],
                        "rewards": [{"at_s": 1.0}],
                    },
                    {"name": "CS-", "cues": [{"cue": "light", "off_s": 1.1}]},
                ],
            }
        },
    ),
    "chain": Example(
        summary="Two phases: acquisition, then extinction",
        value={
            "task": {"paradigm": "delay"},
            "then": [{"task": {"paradigm": "delay", "reward_probability": 0}}],
        },
    ),
    "search": Example(
        summary="A short capacity search",
        value={"task": {"paradigm": "delay"}, "search": {"max_interval_s": 1.5}},
    ),
}

PROBES = {
    "named": Example(
        summary="Dopamine on named trials",
        value={"trials": ["normal", "omission"], "signals": ["dopamine"]},
    ),
    "custom": Example(
        summary="A trial of your own, not stored",
        value={"trials": [{"name": "x", "cs_duration_s": 0.7, "us_at_s": [1.0]}], "store": False},
    ),
}
