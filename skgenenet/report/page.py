"""Put the report's text, data, scripts and the plotting library into one file."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs


def render_page(
    title: str, lists: Mapping[str, Sequence[str]], methods: str, data: Mapping[str, Any]
) -> str:
    """Return the report as HTML.

    Parameters
    ----------
    title, methods : str
    lists : dict
        The sentences for each list in `page.html`.
    data : dict
        What the scripts draw.
    """
    folder = files(__package__)
    # Without a "<", no name can end the element that holds it.
    payload = json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c")
    modules = {
        script.name: "data:text/javascript;base64," + b64encode(script.read_bytes()).decode()
        for script in sorted(folder.joinpath("scripts").iterdir(), key=str)
    }
    return Template(folder.joinpath("page.html").read_text(encoding="utf-8")).substitute(
        {name: _list(sentences) for name, sentences in lists.items()},
        title=escape(title),
        methods=escape(methods),
        # Only scripts that carry it may run, and no text can hold a hash of itself.
        nonce=sha256(json.dumps([title, lists, methods, payload]).encode()).hexdigest(),
        style=folder.joinpath("page.css").read_text(encoding="utf-8"),
        data=payload,
        plotly=get_plotlyjs(),
        modules=json.dumps({"imports": modules}),
    )


def _list(sentences: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences) + "</ul>"
