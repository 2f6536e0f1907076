import json
import re
import shutil

import pytest

from lstmtd import scorecard
from lstmtd_model.validation import InputError
from rigs import ROOT, own_models

OWN = ROOT / "examples/findings/aversive_cue.py"


def test_the_cells_that_theory_settles(plain_lab):
    def verdicts(model, *numbers):
        card = scorecard.score(
            plain_lab, [model], scorecard.load(numbers), networks=8, progress=False
        )
        return list(card.verdicts[model].values())

    assert verdicts("csc", 1, 5, 10, 4) == ["pass", "pass", "pass", "fail"]
    assert verdicts("belief", 13, 14, 8, 10) == ["pass", "pass", "fail", "not applicable"]
    assert verdicts("anccr", 2, 3, 4, 16) == ["not applicable"] * 4
    assert verdicts("presence", 2) == ["fail"]  # it could answer, and does not learn


@pytest.mark.system
def test_a_perfect_clock_shows_no_rise_with_delay(plain_lab):
    card = scorecard.score(plain_lab, ["csc"], scorecard.load([7, 8]), networks=8, progress=False)
    assert card.verdicts == {"csc": {"7": "pass", "8": "fail"}}


def test_a_model_that_did_not_learn_fails_whatever_its_dopamine(plain_lab, tmp_path):
    (tmp_path / "rare.toml").write_text('task = { paradigm = "delay", reward_probability = 0.25 }')
    (tmp_path / "mine.py").write_text(
        "from lstmtd.scorecard import *\n"
        "@finding('mine', 'A burst', design='rare.toml', source='', facts={})\n"
        "def burst(groups):\n"
        "    reward = groups[0].at('normal', 1)\n"
        "    return Result([Check('Reward', '', median(reward), above(0.1))], Plot('', [], {}))\n"
    )
    findings = scorecard.load([tmp_path / "mine.py"])
    card = scorecard.score(plain_lab, ["lstm"], findings, networks=8, progress=False)
    assert [check.passed for check in card.cells["lstm", "mine"].result.checks] == [True, False]
    assert card.verdicts == {"lstm": {"mine": "fail"}}
    assert card.cells["lstm", "mine"].only_unlearned


def test_the_command_scores_an_own_model_on_an_own_finding(rig):
    shutil.copytree(OWN.parent, rig.folder / "findings")
    own = rig.folder / "findings" / OWN.name
    own.write_text(own.read_text().replace("A cue for", "<b>A cue for"))
    server = rig.serve(models=own_models())
    command = ["scorecard", "--out", "card", "--networks", 8, "--finding", own, "--finding", 18]
    command += [part for name in ("leaky_cascade", "anccr") for part in ("--model", name)]
    assert re.search(r"Settled findings passed +1 of 1 +0 of 0", rig.output(*command))

    results = json.loads((rig.folder / "card/scorecard.json").read_text())
    assert [own["aversive"] for own in results["verdicts"].values()] == ["pass", "not applicable"]
    assert "size of -1" in results["models"]["anccr"]["cells"]["aversive"]["reason"]
    assert "k = 0.01" in results["models"]["anccr"]["cells"]["18"]["note"]
    page = (rig.folder / "card/scorecard.html").read_text()
    assert "<b>A cue for" not in page
    assert not re.findall(r"""(?:src|href)="(?!data:|#)""", page)
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall('id="(.*?)"', page))
    assert page.count("<img") == 3

    trained = [item.id for item in server.lab.experiments()]
    rig.output(*command)
    assert [item.id for item in server.lab.experiments()] == trained


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("@finding(", "finding("), "no function marked with @finding"),
        (('"aversive",', "5,"), "another finding has the key '5'"),
        (('"recalled"', '"heard"'), r"line \d+.*standing is one of"),
        (('"puff", 0', '"pfu", 0'), r"line \d+.*no trial 'pfu'"),
        ((", below(-0.1)", ""), "no check with a rule"),
    ],
)
def test_a_faulty_finding_is_told_by_its_cause(plain_lab, tmp_path, edit, message):
    shutil.copytree(OWN.parent, tmp_path, dirs_exist_ok=True)
    assert edit[0] in OWN.read_text()
    (tmp_path / OWN.name).write_text(OWN.read_text().replace(*edit))
    with pytest.raises(InputError, match=message):
        scorecard.score(plain_lab, ["presence"], scorecard.load([tmp_path / OWN.name]), networks=8)
