"""HTML pages from the templates, which escape all that they are given."""

import os
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from retivas.io.atomic import write_atomically


@cache
def _templates() -> Environment:
    loader = PackageLoader("retivas.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def compile_templates(*names: str) -> None:
    """Do ahead of time what takes longest in rendering a first page."""
    for name in ("base.html", *names):
        _templates().get_template(name)


def render_page(template: str, **values: object) -> bytes:
    """Fill a template in."""
    page = _templates().get_template(template).render(values)
    return page.encode(errors="backslashreplace")  # A file's name may not be Unicode.


def write_page(path: str | os.PathLike[str], template: str, **values: object) -> None:
    """Fill a template in and write it."""
    write_atomically(path, render_page(template, **values))
