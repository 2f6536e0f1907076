"""Self-contained pages, from the templates in this folder."""

import base64
import io

import jinja2
import matplotlib.pyplot as plt
from matplotlib.figure import Figure


def render(template: str, values: dict[str, object]) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True)
    return environment.get_template(f"{template}.html.j2").render(values)


def embedded(figure: Figure, dpi: int = 120) -> str:
    """As a PNG in base 64. The figure is closed."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    plt.close(figure)
    return base64.b64encode(buffer.getvalue()).decode()
