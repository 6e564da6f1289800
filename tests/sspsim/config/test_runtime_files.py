import pytest

from sspsim import BadInput, paths
from sspsim.config import runtimes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('module = "lmpo"', "no kernel module named lmpo; there are gpmo, lpmo, recow"),
        ('objects = "recow"', 'objects is "gpmo" or "lpmo"'),
        ('objects = "lpmo"\nmodule = "gpmo"', "set only module"),
    ],
)
def test_a_wrong_kernel_module_is_refused_with_its_file(tmp_path, monkeypatch, keys, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/runtime.toml").write_text(f'meaning = "Mine."\n{keys}\n')
    monkeypatch.setattr(paths, "RUNTIMES", tmp_path)
    with pytest.raises(BadInput, match=f"mine/runtime.toml: .*{message}"):
        runtimes.declared.__wrapped__()
