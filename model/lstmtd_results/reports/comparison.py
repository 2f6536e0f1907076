"""A comparison as one self-contained page."""

from lstmtd_model.specs.comparison import AnimalResponses, Outcome
from lstmtd_results.figures import comparisons
from lstmtd_results.reports import embedded, render


def write_page(name: str | None, outcome: Outcome, animals: list[AnimalResponses]) -> str:
    images = {"ranking": embedded(comparisons.draw_ranking(outcome))} if outcome.ranking else {}
    if any(animal.courses for animal in animals):
        images["courses"] = embedded(comparisons.draw_courses(outcome, animals), 100)
        images["learning"] = embedded(comparisons.draw_learning(outcome, animals), 100)
        images["animals"] = embedded(comparisons.draw_animals(outcome, animals), 100)
    titles = {rank.model: rank.title for rank in outcome.ranking}
    return render("comparison", {"name": name, **dict(outcome), "images": images, "titles": titles})
