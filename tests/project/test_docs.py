"""The reference pages say what the code does."""

import re
import runpy

import pytest

from locations import ROOT
from sspsim import config

COMMAND_LINE = "reference/command-line.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def test_the_generated_tables_are_current():
    refreshed = runpy.run_path(str(ROOT / "tools/reference.py"))["refreshed"]
    text = page("reference/parameters.md")
    assert text == refreshed(text), "run ./check update-docs"
    assert "| `cpu.cores` |" in text
    assert "| `tx_per_second` |" in text


@pytest.mark.parametrize("command", ["run", "compare"])
def test_every_flag_is_documented(cli, command):
    flags = set(re.findall(r"--[a-z-]+", cli(command, "--help").stdout))
    assert flags - set(re.findall(r"--[a-z-]+", page(COMMAND_LINE))) == {"--help"}


def test_every_flag_of_crash_is_documented(cli):
    flags = set(re.findall(r"--[a-z-]+", cli("crash", "--help").stdout))
    pages = page(COMMAND_LINE) + page("reference/crashes.md")
    assert flags - set(re.findall(r"--[a-z-]+", pages)) == {"--help"}


def test_the_config_example_loads(tmp_path):
    file = tmp_path / "example.toml"
    file.write_text(example("reference/parameters.md", "toml"))
    assert config.resolve(file).formatted()["nvram.write_latency"] == "400ns"


def test_the_python_example_runs(capsys):
    exec(example("reference/python.md", "python"), {})
    printed = capsys.readouterr().out
    assert "ssp ok\nundo ok\n" in printed
    assert "450.0" in printed


def test_the_readme_shows_the_example_program():
    assert example("../README.md", "c") == (ROOT / "examples/bank.c").read_text(encoding="utf-8")


def anchors(file):
    """As GitHub makes them from the headings."""
    text = re.sub(r"```.*?```", "", file.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for file in [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("results/**/*.md")]:
        text = file.read_text(encoding="utf-8")
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = file.parent / path if path else file
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{file.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[^)#]*)\)", page("../README.md").partition("## Manual")[2]))
    assert listed == {str(file.relative_to(ROOT)) for file in MANUAL}


@pytest.mark.parametrize(
    ("language", "source"), [("c", "bank.c"), ("cpp", "deferred_ssp/deferred_ssp.cc")]
)
def test_the_tutorial_quotes_the_examples(language, source):
    lines = (ROOT / "examples" / source).read_text(encoding="utf-8").splitlines()
    assert set(example("tutorial.md", language).splitlines()) <= {line.strip() for line in lines}
