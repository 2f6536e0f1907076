"""What users need of a figure that they publish."""

import io

import matplotlib.pyplot as plt
import pytest
from matplotlib.colors import same_color

import lstmtd
from rigs import train

SPEC = {"task": {"paradigm": "delay"}, "networks": 4, "training": {"blocks": 10}}


@pytest.fixture(scope="module")
def figures(plain_lab):
    run = train(plain_lab, SPEC)
    sweep = train(plain_lab, SPEC | {"sweep": {"model.beta": [0, 1]}})
    search = train(plain_lab, SPEC | {"search": {"failures": 1, "max_interval_s": 1.1}})
    events = {"tone": [10.0, 18.5], "water": [11.0, 19.5]}
    options = {"cue": "tone", "reward": "water", "unit": "s", "paradigm": "delay"}
    return {
        "probe": run.probe("normal").plot,
        "run": lambda **look: sweep.plot("normal", **look),
        "overlay": lambda **look: lstmtd.overlay({"a": run, "b": run}, "normal", **look),
        "curves": run.plot_curves,
        "heat map": sweep.plot_heat_map,
        "capacity": search.plot_capacity,
        "timeline": lambda **look: lstmtd.timeline(SPEC, **look),
        "prediction": plain_lab.upload_recording(events, **options).predict(run).plot,
    }


@pytest.mark.parametrize(
    "name", ["probe", "run", "overlay", "curves", "heat map", "capacity", "timeline", "prediction"]
)
def test_every_figure_takes_a_size_or_axes_and_keeps_its_text_editable(figures, name):
    figure = figures[name](size=(5, 4), caption=False)
    assert tuple(figure.get_size_inches()) == (5, 4)
    assert figure.get_supxlabel() == ""
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg")
    figure.savefig(pdf, format="pdf")
    assert b"</text>" in svg.getvalue()
    assert b"/CIDFontType2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()

    mine, (ax, other) = plt.subplots(1, 2)
    assert figures[name](ax=ax) is mine
    assert (ax.has_data(), other.has_data(), mine.get_supxlabel()) == (True, False, "")


def test_signals_and_colours(figures):
    figure = figures["probe"](signals=["value", "dopamine"], colours=["red"])
    assert [ax.get_ylabel() for ax in figure.axes][-2:] == ["Value, V", "Dopamine, δ"]
    assert any(same_color(line.get_color(), "red") for line in figure.axes[-1].lines)
    assert "of 4 networks" in figure.get_supxlabel()
    assert figures["probe"](caption="Mine").get_supxlabel() == "Mine"
    lines = figures["overlay"](colours={"b": "lime"}).axes[-1].lines
    assert sum(same_color(line.get_color(), "lime") for line in lines) == 1


def test_a_wrong_option_is_named(figures):
    with pytest.raises(TypeError, match="colours"):
        figures["probe"](colors=["red"])
    with pytest.raises(ValueError, match="dopamine"):
        figures["probe"](signals="dopamin")
    with pytest.raises(ValueError, match="panels"):
        figures["probe"](ax=plt.subplots(1, 7)[1])
