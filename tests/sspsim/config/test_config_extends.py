"""Configs that extend another, and latencies as multiples of DRAM's."""

import pytest

from sspsim import BadInput, config
from sspsim.config import config_file


def test_a_config_overrides_what_it_extends(tmp_path):
    (tmp_path / "my machines").mkdir()
    base, top = tmp_path / "my machines/base.toml", tmp_path / "my machines/top.toml"
    base.write_text('extends = "TINY"\nnvram.write_latency = "4x"\ntlb.entries = 16')
    top.write_text('Extends = "base.toml"\ndram.write_latency = "30ns"\ntlb.entries = 32')
    expected = {"nvram.write_latency": "120ns", "dram.write_latency": "30ns", "tlb.entries": 32}
    assert config.resolve(top) == config.resolve("tiny", expected)


def test_a_cycle_is_named_even_through_a_link(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "b.toml"')
    (tmp_path / "b.toml").write_text('\nextends = "link.toml"')
    (tmp_path / "link.toml").symlink_to("a.toml")
    with pytest.raises(BadInput, match=r"b.toml, line 2: .*cycle: .*a.toml -> .*b.toml -> .*link"):
        config.resolve(tmp_path / "a.toml")


def test_the_chain_has_a_limit(tmp_path):
    (tmp_path / "1.toml").write_text("tlb.entries = 9")
    for length in range(2, config_file.MAX_CHAIN + 2):
        (tmp_path / f"{length}.toml").write_text(f'extends = "{length - 1}.toml"')
    assert config.resolve(tmp_path / "8.toml").values["tlb.entries"] == 9
    with pytest.raises(BadInput, match="limit of 8 configs"):
        config.resolve(tmp_path / "9.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "tabel2"', "top.toml, line 1: .*did you mean 'table2'"),
        ('extends = ""', "top.toml, line 1: .*neither a file"),
        ('extends = ["tiny", "table2"]', "top.toml, line 1: extends takes one name"),
        ('extends = "base.toml"', "base.toml, line 2: l3.size: '12MB'"),
        ('[tlb]\nextends = "tiny"', "line 2: .*above the first table"),
        ('nvram.read_latency = "0x"', "line 1: nvram.read_latency: '0x' .*out of range"),
        ('nvram.read_latency = "1,500x"', "ambiguous"),
    ],
)
def test_a_mistake_names_the_file_that_holds_it(text, message, tmp_path):
    (tmp_path / "base.toml").write_text('[l3]\nsize = "12MB"')
    (tmp_path / "top.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        config.resolve(tmp_path / "top.toml")
