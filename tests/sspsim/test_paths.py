"""Where sspsim keeps its cache."""

import pytest

from sspsim import paths


@pytest.mark.parametrize(
    ("variable", "folder"), [("{}/xdg", "xdg"), ("", ".cache"), (None, ".cache")]
)
def test_the_cache_is_in_xdg_cache_home_or_else_below_home(tmp_path, monkeypatch, variable, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    if variable is not None:
        monkeypatch.setenv("XDG_CACHE_HOME", variable.format(tmp_path))
    assert paths.cache() == tmp_path / folder / "sspsim"
