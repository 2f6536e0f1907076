from lstmtd.scorecard import Check, Plot, Result, below, finding, median


@finding(
    "aversive",
    "A cue for an air puff",
    design="aversive_cue.yaml",
    source="Matsumoto & Hikosaka 2009, Nature 459:837",
    facts={"recalled": "Some dopamine neurons pause at a cue that predicts an air puff."},
)
def aversive_cue(groups):
    """The cue for the puff must draw a dip."""
    (group,) = groups
    checks = [Check("Cue", "puff", median(group.at("puff", 0)), below(-0.1))]
    return Result(checks, Plot("Time (s)", *group.courses("juice", "puff", until_s=2)))
