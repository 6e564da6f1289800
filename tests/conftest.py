"""Fixtures that build guests and run them, through the command line or in this process."""

import functools
from pathlib import Path

import pytest

import sspsim
from commands import run_cli
from probe_support import PROBE, measure

pytest.register_assert_rewrite("native_support", "paper_support")


@pytest.fixture
def cli(tmp_path):
    """cli(*args, **subprocess_options): the completed process, run in the test's tmp_path."""
    return functools.partial(run_cli, cwd=tmp_path)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build(text_or_path, *flags): a guest binary. Text is C, unless suffix=".cc" is given."""

    @functools.cache
    def build(source, *flags, suffix=".c"):
        folder = tmp_path_factory.mktemp("guest")
        if isinstance(source, str) and not source.endswith((".c", ".cc", ".cpp")):
            text, source = source, folder / f"guest{suffix}"
            source.write_text(text)
        binary = folder / Path(source).stem
        done = run_cli("cc", source, "-o", binary, *flags)
        assert done.returncode == 0, done.stderr
        return binary

    return build


@pytest.fixture
def probe(build):
    """probe_support.measure, with its binary."""
    return functools.partial(measure, build(PROBE))


@pytest.fixture(scope="session")
def simulate():
    """An in-process run in checking mode: a Result, with dotted .stats and the guest's .output."""

    def simulate(target, design="ssp", settings=None, arguments=(), config=None, **options):
        return sspsim.run(
            target,
            design,
            settings={"sim.check": True} | (settings or {}),
            arguments=[str(argument) for argument in arguments],
            config=config,
            capture=True,
            **options,
        )

    return simulate
