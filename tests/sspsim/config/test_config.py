"""Values with units, config files as people save them, and the declarations behind both."""

import pytest

from sspsim import BadInput, config
from sspsim.config import config_file, units
from sspsim.hosts import stats

CLEAN = '# slow memory\n[nvram]\nwrite_latency = "400ns"\ndomain = "adr"\n\n[l3]\nsize = "6MiB"\n'


@pytest.fixture
def load(tmp_path):
    def load(content, *overrides):
        file = tmp_path / "my machine.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return config.resolve(file, *overrides)

    return load


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("nvram.write_latency", "400ns", 400_000),
        ("nvram.write_latency", " 400 NS ", 400_000),
        ("nvram.write_latency", "0.4us", 400_000),
        ("nvram.write_latency", "0,4 \N{MICRO SIGN}s", 400_000),
        ("nvram.write_latency", "0,400us", 400_000),
        ("nvram.write_latency", "4e5ps", 400_000),
        ("nvram.write_latency", "1480 cycles", 400_000),
        ("l3.latency", "10ns", 37),
        ("l3.latency", "7.3ns", 27),
        ("l3.latency", "1 cycle", 1),
        ("l3.size", "1.5 mib", 3 << 19),
        ("l3.size", "1048576B", 1 << 20),
        ("cpu.frequency", "2100MHz", 2_100_000_000),
        ("cpu.frequency", "4.1GHz", 4_100_000_000),
        ("tlb.entries", "128", 128),
        ("tlb.entries", 128, 128),
        ("nvram.domain", "eADR", 2),
        ("sim.check", "on", 1),
        ("sim.check", False, 0),
    ],
)
def test_a_value_is_read_in_its_base_unit(key, text, expected):
    assert config.resolve(None, {key: text}).values[key] == expected


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("nvram.write_latency", "200", "needs a unit"),
        ("nvram.write_latency", 200, "needs a unit"),
        ("nvram.write_latency", "200KiB", "wrong unit.*ns"),
        ("nvram.write_latency", "1,200ns", "ambiguous.*'1200ns' or '1.200ns'"),
        ("nvram.write_latency", "-5ns", "out of range"),
        ("nvram.write_latency", "1e99s", "out of range"),
        ("nvram.write_latency", "1e999999999s", "not a number"),
        ("nvram.write_latency", "", "not a number"),
        ("l3.size", "12MB", "1000 or of 1024.*'12MiB'"),
        ("l3.size", "0.3KiB", "whole number of bytes"),
        ("tlb.entries", "64ns", "plain count"),
        ("tlb.entries", "6.5", "whole number"),
        ("tlb.entries", "1.000", "ambiguous"),
        ("tlb.entries", True, "not a number"),
        ("tlb.entries", float("nan"), "not a number"),
        ("tlb.entries", [1, 2], "one value"),
        ("cpu.cores", "65", "1 to 64"),
        ("cpu.frequency", "0GHz", "out of range"),
        ("nvram.domain", "medai", "did you mean 'media'"),
        ("sim.check", "maybe", "neither true nor false"),
    ],
)
def test_a_bad_value_is_refused_with_its_key(key, text, message):
    with pytest.raises(BadInput, match=f"{key}: .*{message}"):
        config.resolve(None, {key: text})


def test_a_key_without_its_section_gets_every_candidate():
    with pytest.raises(BadInput, match=r"'dram\.write_latency' or 'nvram\.write_latency'"):
        config.resolve(None, {"write_latency": "1ns"})


def test_the_final_clock_converts_values_from_every_source(load):
    machine = load('cpu.frequency = "1GHz"\nl3.latency = "10ns"', {"cpu.frequency": "2GHz"})
    assert machine.values["l3.latency"] == 20


def test_overrides_win_over_the_file(load):
    values = load(CLEAN, {"l3": {"size": "3MiB"}}).formatted()
    assert (values["l3.size"], values["nvram.domain"]) == ("3MiB", "adr")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("400ns", "0.4\N{MICRO SIGN}s").encode("latin-1"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.upper(),
        "version = 1\n" + CLEAN,
    ],
    ids=["clean", "crlf", "cr", "bom", "utf-16", "latin-1", "nbsp", "capitals", "versioned"],
)
def test_a_file_means_the_same_however_it_was_saved(load, content):
    changes = {"nvram.write_latency": 400_000, "nvram.domain": 1, "l3.size": 6 << 20}
    assert load(content).values == config.resolve().values | changes


@pytest.mark.parametrize(
    ("comment", "encoding"),
    [
        (comment, encoding)
        for comment in ("", "\xe9", "\xb15 \xb0C \xa7\xa7", "coding: latin-1")
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "latin-1")
    ]
    + [(comment, "utf-8") for comment in ("\u5ef6\u8fdf", "\u2500" * 40, "\U0001f600")],
    ids=ascii,
)
def test_no_comment_changes_how_a_short_file_is_decoded(load, comment, encoding):
    text = f'# {comment}\nnvram.write_latency = "0.4\N{MICRO SIGN}s"'
    assert load(text.encode(encoding)).values["nvram.write_latency"] == 400_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("domain", "domian"), r"line 4: unknown key.*'nvram\.domain'"),
        (CLEAN.replace("MiB", "MB"), r"line 7: l3\.size"),
        (CLEAN.replace('"400ns"', "400ns"), 'line 3.*write_latency = "400ns"'),
        (CLEAN + 'SIZE = "3MiB"', "l3.size is set twice"),
        ("version = 2\nnew.key = 1", "version 2 is newer"),
        ('version = "one"', "write version = 1"),
        ("\n", "is empty"),
        (b"\x7fELF\0\0", "not a text file"),
        (CLEAN.encode("utf-16-le"), "not a text file; save the config as UTF-8"),
        ('{"config": ', "nor a whole result.json"),
        ("#\n" * config_file.MAX_BYTES, "64 KiB limit"),
        ("a." * 1000 + "a = 1", "1000-character limit"),
        ("a = " + "[\n" * 5000, "nested too deeply"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_file_is_refused_by_name(load, content, message):
    with pytest.raises(BadInput, match=f"my machine.toml.*{message}"):
        load(content)


def test_table2_is_the_default_machine():
    table2 = config.resolve("table2")
    assert table2.values == config.resolve().values
    assert {"cpu.rob_entries", "l3.latency", "nvram.write_latency"} <= table2.explicit


def test_a_resolved_config_loads_again_unchanged(load):
    odd = {"cpu.frequency": "3333.333MHz", "nvram.read_latency": "171 cycles", "l3.latency": "9ns"}
    machine = config.resolve("tiny", odd)
    assert load(config_file.render(machine.formatted())).values == machine.values


def test_every_default_and_limit_survives_being_spelt():
    for parameter in config.parameters().values():
        for number in (parameter["minimum"], parameter["default"], parameter["maximum"]):
            text = units.format_value(parameter, number)
            assert units.parse(parameter, text, 3_700_000_000) == number, parameter["name"]


def test_declared_names_are_lower_case_and_can_be_nested():
    for names in (list(config.parameters()), [stat["name"] for stat in stats.declared()]):
        assert len(set(names)) == len(names)
        assert [name for name in names if name != name.lower()] == []
        assert [(a, b) for a in names for b in names if b.startswith(f"{a}.")] == []


def test_threads_get_cores_unless_the_user_chose_fewer():
    assert config.resolve().with_cores_for(2).values["cpu.cores"] == 4
    assert config.resolve().with_cores_for(8).values["cpu.cores"] == 8
    with pytest.raises(BadInput, match=r"--set cpu\.cores=8"):
        config.resolve(None, {"cpu.cores": 4}).with_cores_for(8)
