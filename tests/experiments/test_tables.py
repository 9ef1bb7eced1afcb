import csv
import io
import logging
import re
from pathlib import Path

import duckdb
import numpy as np
import pytest

import evotape
from evotape.experiments.tables.dataset import load_dataset
from evotape.experiments.tables.reading import table_in_file
from evotape.experiments.tables.request import Request
from evotape.experiments.tables.splitting import TEST, TRAINING, VALIDATION
from evotape.kernel.formats.cells import parse
from support.runs import ROOT

APPLES = ROOT / "examples" / "apples.csv"
TEXT = APPLES.read_text("utf-8")
HEADER, *ROWS = TEXT.splitlines()
QUICK = {"seed": 1, "generations": 30}


def dataset(content=TEXT, target="variety", **options):
    data = content if isinstance(content, bytes) else content.encode()
    Path("read.csv").write_bytes(data)
    return load_dataset({TRAINING: table_in_file(Path("read.csv"))}, Request(target, **options))


def lines(*parts):
    return "\n".join(parts) + "\n"


def rewritten(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(TEXT.splitlines()))
    return text.getvalue()


SAVED_AS = {
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "a comma in a name among semicolons": TEXT.replace(",", ";").replace("weight_g", "weight, g"),
    "tabs": rewritten(delimiter="\t"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "a padded title": "Apples by variety,,,,,,,\n,,,,,,,\n" + TEXT,
    "a title that is the target's name": "Variety\n" + TEXT,
    "a separator line": "sep=;\n" + TEXT.replace(",", ";"),
    "rows of only commas": lines(HEADER, *ROWS[:5], ",,,,,,,", "", *ROWS[5:], ",,,,,,,"),
    "a repeated header": lines(HEADER, *ROWS[:50], HEADER, *ROWS[50:]),
    "a total and a note": TEXT + "Total,35000,,,,,,120.5\nExported from the orchard ledger\n",
    "a total with its label further in": TEXT + ",35000,,,Total (240 apples),,x,120.5\n",
    "trailing commas": TEXT.replace("\n", ",,\n"),
    "NA cells": TEXT.replace(",,", ",NA,"),
    "spaces": TEXT.replace(",", " , "),
    "an upper-case header": lines(HEADER.upper(), *ROWS),
    "Windows-1252": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": TEXT.encode("utf-16"),
    "a byte order mark": TEXT.encode("utf-8-sig"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "slips of case": TEXT.replace("north", "North", 3).replace("Amber", "AMBER.", 2),
    "currency": re.sub(r",([\d.]+)\n", r",$\1\n", TEXT),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_clean_files_result(form):
    clean, found = dataset(), dataset(SAVED_AS[form])
    assert (
        found.encoding.classes == clean.encoding.classes and "Frühapfel" in found.encoding.classes
    )
    for name in ("inputs", "targets", "parts"):
        assert np.array_equal(getattr(found, name), getattr(clean, name))


def with_cell(row, column, text):
    cells = ROWS[row].split(",")
    cells[column] = text
    return lines(HEADER, *ROWS[:row], ",".join(cells), *ROWS[row + 1 :])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            lines(HEADER, *ROWS[:3], "1,2,3", *ROWS[3:]),
            "line 5: there are 3 cells, and the header has 8",
        ),
        (with_cell(3, 3, "0,4"), "line 5: there are 9 cells"),
        (with_cell(3, 1, "heavy"), "line 5: 'heavy' in 'weight_g' is no number"),
        (with_cell(3, 1, "inf"), "line 5: 'inf'"),
        (with_cell(3, 5, '"north'), "line 5"),
        (TEXT.replace("variety", "varieties"), "nearest valid one is 'varieties'"),
        (TEXT.replace("skin", "Sugar"), "2 columns named"),
        (
            lines("a;variety", *(f"1.{n:03};{n % 2}" for n in range(1, 30))),
            "line 2.*two ways.*--decimal",
        ),
        (lines(HEADER, *ROWS[:4]), "4 rows with a target"),
        (HEADER, "no rows"),
        ("", "is empty"),
        (bytes(range(256)) * 9, "not text"),
    ],
)
def test_a_table_that_is_ambiguous_or_wrong_is_refused_with_the_cause(content, message):
    with pytest.raises(evotape.SettingError, match=message):
        dataset(content)


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5 €", ",", 1234.5),
        ("(12.50)", ".", -12.5),
        ("-$3", ".", -3),
        ("\u22121E-3", ".", -0.001),
        ("4.1%", ".", 0.041),
        ("1,23", ".", None),
        ("0.125", ",", None),
        ("2024-01-02", ".", None),
        ("--3", ".", None),
        ("e5", ".", None),
    ],
)
def test_numbers(cell, mark, value):
    assert parse(cell, mark) == value


def test_it_says_what_it_read(caplog):
    caplog.set_level(logging.INFO, "evotape")
    dataset(with_cell(0, 6, ""), ignore="PRICE")
    for said in (
        "239 rows",
        "id: left out, as it is an id",
        "skin: 3 categories",
        "price: left out",
    ):
        assert said in caplog.text
    assert re.search(r"sugar: number, \d+ missing", caplog.text) and "1 rows without" in caplog.text


def test_roles_and_the_kind_of_problem_can_be_overridden():
    assert dataset(target="price").encoding.classes is None
    assert len(dataset(target="acidity", problem="classification").encoding.classes) > 20
    grades = lines("x,z,grade", *(f"{n * 7 % 11},{n + 1},{n % 3}" for n in range(40)))
    assert dataset(grades, "grade").encoding.classes == ("0", "1", "2")
    assert dataset(grades, "grade", problem="regression").encoding.classes is None
    assert [f.name for f in dataset(grades, "grade").encoding.features] == ["x"]
    assert [
        f.size for f in dataset(grades, "grade", categorical="x", numeric="z").encoding.features
    ] == [11, 1]


def test_the_split_is_seeded_and_stratified_and_scaling_sees_only_training_rows():
    found = dataset()
    for label in range(3):
        counts = np.bincount(found.parts[found.targets == label])
        assert counts == pytest.approx(np.array([0.6, 0.2, 0.2]) * counts.sum(), abs=1.5)
    assert not np.array_equal(found.parts, dataset(split_seed=1).parts)
    weights = found.inputs[0, found.parts == TRAINING]
    assert (weights.mean(), weights.std()) == pytest.approx((0, 1), abs=1e-12)
    prices = dataset(target="price")
    means = [prices.targets[prices.parts == part].mean() for part in (TRAINING, VALIDATION, TEST)]
    assert np.ptp(means) < 0.03 * prices.targets.std()


@pytest.mark.parametrize(
    ("controller", "unseen"), [("none", (VALIDATION, TEST)), ("liquid", (TEST,))]
)
def test_only_training_rows_select_and_a_controller_sees_no_test_row(controller, unseen):
    parts = dataset().parts
    spoiled = [
        row if part not in unseen else re.sub(r"^(\d+),\d+", r"\1,999", row)
        for row, part in zip(ROWS, parts, strict=True)
    ]
    Path("spoiled.csv").write_text(lines(HEADER, *spoiled), "utf-8")
    a, b = (
        evotape.run(path, target="variety", controller=controller, record=False, **QUICK)
        for path in (APPLES, "spoiled.csv")
    )
    assert [*a.state.population] == [*b.state.population] and a.report["test"] != b.report["test"]
    is_lower = a.state.population.validation.max() > b.state.population.validation.max()
    assert is_lower == (VALIDATION in unseen)


@pytest.mark.parametrize("target", ["variety", "price", "is_red"])
def test_the_exported_champion_predicts_what_the_run_reported(target):
    text = lines(f"{HEADER},is_red", *(f"{row},{',red,' in row}" for row in ROWS))
    Path("a.csv").write_text(text, "utf-8")
    result = evotape.run(
        "a.csv", target=target, ignore="skin", out="a.tape", **QUICK | {"generations": 80}
    )
    assert evotape.info("a.tape").report == result.report
    answers = evotape.predict(evotape.export("a.tape", out="a.json"), "a.csv")
    data, truth = dataset(text, target, ignore="skin"), list(csv.DictReader(text.splitlines()))
    rows = {part: np.flatnonzero(data.parts == part) for part in (TRAINING, TEST)}
    if target == "price":
        errors = np.array([answer["price"] for answer in answers]) - data.targets
        assert (
            f"error {np.sqrt(np.mean(errors[rows[TEST]] ** 2)):.4g} on 48" in result.report["test"]
        )
        skill = 1 - np.mean(errors[rows[TRAINING]] ** 2) / data.targets[rows[TRAINING]].var()
    else:
        right = [answers[at][target].lower() == truth[at][target].lower() for at in rows[TEST]]
        assert f"accuracy {np.mean(right):.1%}" in result.report["test"]
        chances = np.array([list(answers[at].values())[1:-1] for at in rows[TRAINING]])
        wanted = np.eye(chances.shape[1])[data.targets[rows[TRAINING]].astype(int)]
        skill = (
            1 - np.square(chances - wanted).sum() / np.square(wanted - wanted.mean(axis=0)).sum()
        )
    assert result.state.champion.fitness == pytest.approx(skill) and skill > 0.4


def test_predict_finds_columns_by_name_and_takes_unseen_and_missing_cells(caplog):
    evotape.run(APPLES, target="variety", ignore="price", out="a.tape", **QUICK)
    Path("new.csv").write_text(
        "Orchard;SKIN;acidity;sugar;weight g\nmoon;red;0,35;;180\n;red;0,35;NA;180\n"
    )
    unseen, missing = evotape.predict("a.tape", "new.csv")
    assert (unseen.pop("line"), missing.pop("line")) == (2, 3)
    assert unseen == missing and unseen["variety"] == "Crimson" and "'moon'" in caplog.text
    Path("new.csv").write_text("orchard,skin,acidity,sugar\nnorth,red,0.3,11\n")
    with pytest.raises(evotape.SettingError, match="weight_g"):
        evotape.predict("a.tape", "new.csv")


def test_parquet_workers_and_a_resume_give_the_same_digest_and_other_data_is_refused():
    duckdb.read_csv(APPLES).write_parquet("a[1].parquet")
    expected = evotape.run(APPLES, target="price", record=False, **QUICK).digest
    assert (
        evotape.run("a[1].parquet", target="price", workers=2, record=False, **QUICK).digest
        == expected
    )
    Path("a.csv").write_text(TEXT, "utf-8")
    evotape.run("a.csv", target="price", out="a.tape", **QUICK | {"generations": 9})
    assert evotape.resume("a.tape", generations=30).digest == expected
    Path("a.csv").write_text(lines(HEADER, *ROWS[1:]), "utf-8")
    with pytest.raises(evotape.SettingError, match="not the table that the tape was made with"):
        evotape.resume("a.tape", generations=40)


@pytest.mark.parametrize(("name", "is_used"), [("AmountPaid", True), ("CustomerId", False)])
def test_a_word_that_ends_in_id_is_no_id(name, is_used):
    text = lines(f"{name},x,y", *(f"{n * 37 % 101},{n % 7},{n / 3}" for n in range(1, 40)))
    assert (name in [feature.name for feature in dataset(text, "y").encoding.features]) == is_used


def test_a_sum_without_a_label_is_not_data():
    total = sum(float(row.split(",")[-1]) for row in ROWS)
    found = dataset(TEXT + f",,,,,,,{total:.2f}\n", "price")
    assert np.array_equal(found.targets, dataset(target="price").targets)


def test_a_champion_carries_its_preprocessing_however_it_is_passed():
    result = evotape.run(APPLES, target="price", out="a.tape", **QUICK)
    expected = evotape.predict("a.tape", APPLES)
    loaded = evotape.load(evotape.export(result.champion, out="a.json"))
    for source in (result, result.champion, "a.json", loaded):
        assert evotape.predict(source, APPLES) == expected
    assert result.report["test_score"] < result.report["test_baseline"]
    Path("swapped.csv").write_text(TEXT.replace("weight_g,sugar", "sugar,weight_g"), "utf-8")
    with pytest.raises(evotape.SettingError, match="other columns"):
        evotape.run("swapped.csv", target="price", start_from="a.json")
