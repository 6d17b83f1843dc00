"""The two web pages. Each is one answer that holds all it needs, and may load nothing else."""

import base64
import hashlib
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, Response


def index() -> Callable[[], Response]:
    return _page("index.html", script=_read("index.js"))


def docs(description: dict[str, Any]) -> Callable[[], Response]:
    return _page("docs.html", api=description)


def _page(name: str, script: str = "", **values: object) -> Callable[[], Response]:
    style = _read("style.css")
    html = jinja2.Template(_read(name), autoescape=True).render(script=script, style=style, **values)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return partial(HTMLResponse, html, headers={"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"})


def _read(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
