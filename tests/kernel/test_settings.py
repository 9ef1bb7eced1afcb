import tomllib
from pathlib import Path

import attrs
import pytest

import evotape
from evotape import Settings
from evotape.cli.display import settings_toml
from evotape.kernel.decide.mutation.operators import GROUP_OF
from evotape.kernel.settings.presets import PRESETS, with_preset


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": ["mutaton_rate=0.5"]}, "'mutaton_rate'; the nearest valid one is 'mutation_rate'"),
        ({"set": ["treshold=2"]}, "nearest valid one is 'species.threshold'"),
        ({"set": ["mutation_rate=1.5"]}, "mutation_rate must be from 0 to 1, not 1.5.*value is 1"),
        ({"set": ["mutation_rate=nan"]}, "mutation_rate must be"),
        ({"set": ["population=15.6"]}, "whole number.*nearest valid value is 16"),
        ({"set": ["population=true"]}, "whole number"),
        ({"set": ["exoself.enabled=yes"]}, "true or false.*nearest valid value is true"),
        ({"set": ["breeding.sharing=rnak"]}, "breeding.sharing.*nearest valid value is rank"),
        ({"set": ["constraints.hidden_activations=tanh,rellu"]}, "nearest known one is 'relu'"),
        ({"set": ["constraints.hidden_activations=[]"]}, "a list of 1 to"),
        ({"set": ["constraints.operators.add_nueron=1"]}, "nearest known one is 'add_neuron'"),
        ({"set": ["constraints.operators.add_nueron=0"]}, "nearest known one is 'add_neuron'"),
        ({"set": ["species=3"]}, "unknown setting 'species'"),
        ({"set": ["start.sensors=bit"]}, "unknown sensor 'bit'; the nearest valid one is 'bits'"),
        ({"set": ["start.hidden=9000,9000"]}, "would start with"),
        ({"set": ["population"]}, "KEY=VALUE"),
        ({"population": 10**9}, "nearest valid value is 1000000"),
        ({"preset": "neat"}, "nearest valid one is 'neat2002'"),
        ({"controller": "liqid"}, "unknown controller"),
        ({"seed": -1}, "seed must be"),
        ({"generations": 0}, "generations must be"),
        ({"workers": 0}, "workers must be"),
        ({"generatoins": 5}, "nearest valid one is 'generations'"),
        ({"mutation_rate": 0.5}, "is a setting"),
        ({"inputs": 3}, "does not apply to xor"),
        ({"config": "missing.toml"}, "cannot read missing.toml"),
    ],
)
def test_a_wrong_key_or_value_is_named_before_any_file_is_made(options, message):
    with pytest.raises(evotape.SettingError, match=message):
        evotape.run("xor", **options)
    assert list(Path().iterdir()) == []


def test_later_sources_beat_earlier_ones():
    text = (
        "population = 20\r\nmutation_rate = 0.5\r\n[species]\r\ntarget = 3 # few\r\nlimit = 9\r\n"
    )
    Path("a.toml").write_text(text, "utf-8-sig")
    sources = {"preset": "neat2002", "config": "a.toml", "set": ["species.limit=7", "population=5"]}
    evotape.run("xor", out="a.tape", generations=1, population=11, **sources)
    settings = evotape.info("a.tape").settings
    keys = ("mutation_strength", "mutation_rate", "species.target", "species.limit", "population")
    assert [settings[key] for key in keys] == [2.5, 0.5, 3, 7, 11]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"population = ", "not valid TOML"),
        ("a=1".encode("utf-16"), "save it as UTF-8"),
        (b"[specis]\ntarget=1", "a.toml: unknown"),
    ],
)
def test_a_bad_file_is_named(content, message):
    Path("a.toml").write_bytes(content)
    with pytest.raises(evotape.SettingError, match=message):
        evotape.run("xor", config="a.toml")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_printed_settings_load_back(preset):
    settings = with_preset(Settings(), preset, "xor")
    assert Settings().changed(tomllib.loads(settings_toml(settings))) == settings


def test_settings_are_frozen_and_checked_when_made_directly():
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        Settings().population = 3
    with pytest.raises(evotape.SettingError, match="selection_ratio"):
        Settings(selection_ratio=2)


def test_every_structural_operator_has_a_weight():
    assert Settings().constraints.operators.keys() == GROUP_OF.keys()


def test_a_section_may_be_a_mapping_and_a_wrong_name_is_named():
    assert evotape.Settings(species={"target": 3}) == evotape.Settings().changed(
        {"species.target": 3}
    )
    for wrong in ({"popluation": 3}, {"species": {"targte": 3}}, {"species": 3}):
        with pytest.raises(evotape.SettingError, match=r"popluation|species"):
            evotape.Settings(**wrong)
        with pytest.raises(evotape.SettingError, match=r"popluation|species"):
            evotape.Settings().changed(wrong)


@pytest.mark.parametrize("earlier", ["strategy", "descent"])
@pytest.mark.parametrize("preset", ["strategy", "descent", "neat2002", "dxnn2"])
def test_a_preset_leaves_the_way_of_breeding_of_an_earlier_one_behind(earlier, preset):
    alone = with_preset(evotape.Settings(), preset, "")
    after = with_preset(with_preset(evotape.Settings(), earlier, ""), preset, "")
    for name in ("strategy_share", "graft_rate", "descent_steps", "mutation_rate"):
        assert getattr(after, name) == getattr(alone, name)
