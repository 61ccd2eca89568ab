"""The manual's code and commands, run as written but for their size."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from arcade_jax.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(code):
    """The arguments of each `arcade-jax` in a block of shell."""
    lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]
    return [words[words.index("arcade-jax") + 1 :] for words in lines if "arcade-jax" in words]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_targets_and_flags_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
    for target in re.findall(r"(?:^|`)make ([a-z-]+)(?:`| [A-Z]| +#|$)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for words in (words for _, code in blocks(page) for words in commands(code)):
        if "--import" not in words:  # its flags are known only once the page runs
            assert main.parser().parse_args(words).command == words[0]


def test_help_explains_every_option():
    (commands,) = main.parser()._subparsers._group_actions
    for name, parser in commands.choices.items():
        assert all(action.help for action in parser._actions), name
        printed = "".join(parser.format_help().split())
        for about in {action.help for action in parser._actions} - {argparse.SUPPRESS}:
            assert "".join(about.split()).replace("%%", "%") in printed


@pytest.mark.docs
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, tmp_path):
    """`python` and `sh` blocks run in order. One that opens with a file's name is that file.

    What needs a screen, a cluster or another package is fenced as `py` or `bash`.
    """
    script = ["import shrink", "from arcade_jax.cli.main import main"]
    for kind, code in blocks(page):
        if named := re.match(r"# ([\w-]+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code)
        elif kind == "python":
            script.append(code)
        elif kind == "sh":
            script += [f"assert main({words}) == 0" for words in commands(code)]
    if len(script) == 2:
        pytest.skip("it has no code")
    variables = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(script)], cwd=tmp_path, env=variables, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
