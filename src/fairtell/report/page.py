"""Blocks as one HTML file, which holds no script and fetches nothing."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fairtell.files import write_text
from fairtell.report.blocks import Block, Chart, Heading, Number, Sentence, Text, plain, shown
from fairtell.report.charts import draw


def write_page(
    path: Path, title: str, blocks: Sequence[Block], drawings: Mapping[str, str] | None = None
) -> None:
    """`drawings` holds charts that are drawn already, by name."""
    import jinja2

    def images(chart: Chart) -> list[str]:
        # One image a panel, so that they wrap on a narrow screen.
        panels = (draw(replace(chart, panels=[panel])) for panel in chart.panels)
        return [
            base64.b64encode(svg.encode()).decode()
            for svg in ([drawings[chart.name]] if drawings else panels)
        ]

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    for kind in (Heading, Text, Chart, Number, Sentence):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    template = environment.get_template("page.jinja", globals={"images": images, "plain": plain})
    write_text(path, template.render(title=title, blocks=shown(blocks)).lstrip())
