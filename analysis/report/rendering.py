"""A page as HTML."""

import functools
import json
from pathlib import Path

import jinja2
import plotly.offline

from .sections import Page


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def as_html(page: Page, news: str | None = None) -> bytes:
    """`news` is the name of a file beside it, from which it will keep itself current."""
    template = _templates().get_template("page.html")
    whole = template.render(page=page, news=news, plotly=plotly.offline.get_plotlyjs())
    return whole.encode("utf-8", "backslashreplace")


def as_news(page: Page) -> bytes:
    """A script, since a page that is opened as a file may load nothing else."""
    content = _templates().get_template("content.html").render(page=page)
    return f"takeNews({json.dumps(content)});".encode()
