"""Settings for the manual's site: `sphinx-build -W docs docs/_build`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import skgenenet

project, release = "skgenenet", skgenenet.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "_examples"]
html_theme, html_show_copyright = "furo", False
default_role, myst_heading_anchors = "code", 3
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,Kernel,tuple,ValueError",
}
napoleon_use_ivar, napoleon_use_rtype = True, False


def _draw(example: Path) -> None:
    command = [sys.executable, example, "-o", Path(__file__).parent / "_examples"]
    environment = os.environ | {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)


def _draw_examples(*_: object) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(_draw, Path(__file__).parents[1].glob("examples/*.py")))


def _skip_foreign(_app: object, _kind: str, name: str, member: object, *_: object) -> bool | None:
    """Leave out scikit-learn's own methods, whose docstrings link into its manual."""
    is_foreign = (getattr(member, "__module__", None) or "").startswith("sklearn")
    return (is_foreign or name.endswith("_request")) or None


def setup(app) -> None:
    """Run the examples for their pictures, and choose what the reference lists."""
    app.connect("builder-inited", _draw_examples)
    app.connect("autodoc-skip-member", _skip_foreign)
