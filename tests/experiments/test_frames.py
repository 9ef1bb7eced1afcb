"""Tables as Python users hold them, other kinds of file, and a split that the user gives."""

import gzip
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import polars
import pytest

import evotape
from evotape.cli import execute
from evotape.experiments.tables import reading
from support.runs import ROOT

APPLES = ROOT / "examples" / "apples.csv"
FRAME = pandas.read_csv(APPLES)
QUICK = {"seed": 1, "generations": 3}


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, frame in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(["Apples of the season"])
        for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).values]:
            sheet.append(list(row))
        sheet.append(["Total", 35000])
    book.save(name)
    return name


def packed():
    Path("a.csv.gz").write_bytes(gzip.compress(APPLES.read_bytes()))
    return "a.csv.gz"


def answers(result, rows):
    return [list(answer.values())[:-1] for answer in evotape.predict(result, rows)]


FORMS = {
    "pandas": lambda: FRAME,
    "nullable": FRAME.convert_dtypes,
    "categorical": lambda: FRAME.astype({"skin": "category"}).set_index(FRAME.index[::-1]),
    "polars": lambda: polars.read_csv(APPLES),
    "gzip": packed,
    "xlsx": lambda: workbook("a.xlsx", apples=FRAME, notes=pandas.DataFrame({"by": ["hand"]})),
}


@pytest.mark.parametrize("target", ["variety", "price"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_run_and_the_answers_of_the_file(form, target):
    expected, table = evotape.run(APPLES, target=target, **QUICK), FORMS[form]()
    result = evotape.run(table, target=target, **QUICK)
    assert result.digest == expected.digest
    assert answers(result, table)[:240] == answers(expected, APPLES)


def test_x_and_y_may_be_frames_arrays_or_lists():
    x, y = FRAME[["weight_g", "sugar", "acidity"]], FRAME["variety"]
    named = evotape.run((x, y), **QUICK)
    assert list(evotape.predict(named, x)[7])[::4] == ["variety", "row"]
    assert np.array_equal(
        named.champion.activate(x.iloc[:, ::-1]), named.champion.activate(x.values)
    )
    for pair in ((x.to_numpy(), y.to_numpy()), (x.values.tolist(), y.tolist())):
        result = evotape.run(pair, **QUICK)
        assert result.digest == named.digest
        assert answers(result, pair[0]) == answers(named, x) == answers(named, x.to_numpy())


def test_a_row_of_a_frame_is_read_by_its_labels_and_may_have_gaps():
    frame = FRAME.convert_dtypes()
    frame.loc[0, ["weight_g", "skin"]] = pandas.NA
    result = evotape.run(frame, target="price", out="a.tape", **QUICK)
    champion, row = result.champion, frame.iloc[0]
    wanted = evotape.predict(result, frame)[0]
    in_order = row[list(champion.columns)]
    for given in (row, row[::-1], in_order[::-1], list(in_order), pandas.Series(list(in_order))):
        assert champion.activate(given) == pytest.approx([wanted["price"]])
    assert champion.activate([row[::-1]])[0] == pytest.approx([wanted["price"]])
    assert evotape.predict(result, row[::-1]) == [pytest.approx(wanted)]
    with pytest.raises(evotape.SettingError, match="lacks the column 'sugar'"):
        champion.activate(in_order.rename({"sugar": "salt"}))


def test_a_run_in_memory_resumes_sweeps_and_explains_when_it_is_given_again():
    whole = evotape.run(FRAME, target="price", **QUICK | {"generations": 5})
    evotape.run(FRAME, target="price", out="a.tape", **QUICK)
    with pytest.raises(evotape.SettingError, match="in memory; give it again as task="):
        evotape.resume("a.tape", generations=5)
    with pytest.raises(evotape.SettingError, match="not the table"):
        evotape.resume("a.tape", task=FRAME[1:], generations=5)
    assert evotape.resume("a.tape", task=FRAME, generations=5).digest == whole.digest
    assert "worth" in str(evotape.explain("a.tape", task=FRAME))
    swept = evotape.sweep(FRAME, target="price", generations=5, seeds="1..2", out="s", workers=2)
    assert swept.runs[0].digest == whole.digest


def test_a_split_may_be_a_column_or_separate_tables_and_can_be_listed(capsys):
    parts = ["train"] * 150 + ["Validation"] * 50 + ["test"] * 40
    by_column = evotape.run(FRAME.assign(part=parts), target="price", split="part", **QUICK)
    for name, rows in (("a", FRAME[:150]), ("b", FRAME[150:200].iloc[:, ::-1]), ("c", FRAME[200:])):
        rows.to_csv(f"{name}.csv", index=False)
    files = {"target": "price", "validation": "b.csv", "test": Path("c.csv")}
    by_files = evotape.run("a.csv", out="a.tape", **files, **QUICK | {"generations": 2})
    assert "on 40 rows" in by_files.report["test"]
    assert evotape.resume("a.tape", generations=3).digest == by_column.digest
    capsys.readouterr()
    assert execute(["split", "a.tape"]) == 0
    listed = pandas.read_csv(io.StringIO(capsys.readouterr().out))
    assert listed.groupby("part")["line"].max().to_dict() == {
        "training": 151,
        "validation": 51,
        "test": 41,
    }


def test_the_split_that_was_drawn_is_the_one_listed_and_scored():
    result = evotape.run(FRAME, target="price", out="a.tape", **QUICK)
    listed = evotape.split(FRAME, target="price")
    assert listed == evotape.split("a.tape", task=FRAME)
    test = FRAME.iloc[[each["row"] for each in listed if each["part"] == "test"]]
    for found in (evotape.evaluate("a.tape", rows=test), evotape.evaluate("a.tape", task=FRAME)):
        assert found.low < found.score == pytest.approx(result.report["test_score"])
        assert found.count == 48


def test_given_only_test_rows_validation_is_drawn_from_the_others():
    listed = evotape.split(FRAME[:200], target="variety", test=FRAME[200:])
    counts = pandas.DataFrame(listed)["part"].value_counts().to_dict()
    assert counts == {"training": 150, "validation": 50, "test": 40}


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (FRAME, {}, "with target="),
        (FRAME.to_numpy(), {}, r"the pair \(X, y\)"),
        ((FRAME, [1, 2]), {}, "one value for each of the 240 rows"),
        ([FRAME, [1, 2]], {}, r"the tuple \(X, y\)"),
        (polars.read_csv(APPLES).lazy(), {"target": "price"}, r"collect\(\)"),
        (
            FRAME.assign(sugar=FRAME.acidity / (FRAME.index != 3)),
            {"target": "price"},
            "row 3: 'inf'",
        ),
        (FRAME, {"target": "price", "split": "skin"}, "row 0: .* is not train"),
        (FRAME, {"target": "price", "split": "skin", "test": FRAME}, "not as both"),
        (FRAME, {"target": "price", "test": FRAME[["price"]]}, "column of the data frame for test"),
        ("t.csv.gz", {"target": "y"}, "no such file"),
        ("t.json", {}, "ends in .csv"),
        ("xor", {"settings": {"population": 5}}, "as set="),
    ],
)
def test_a_wrong_argument_is_told_the_right_way(task, options, message):
    with pytest.raises(evotape.SettingError, match=message):
        evotape.run(task, **options)


def test_swapped_arguments_of_predict_are_named():
    with pytest.raises(evotape.SettingError, match="a network is a result"):
        evotape.predict(FRAME, "a.json")


def test_a_workbook_with_two_fitting_sheets_needs_one_named():
    path = workbook("a.xlsx", first=FRAME[:100], second=FRAME)
    with pytest.raises(evotape.SettingError, match="first, second; choose one with --sheet"):
        evotape.split(path, target="price")
    assert evotape.split(path, target="price", sheet="first")[-1]["line"] == 102


def test_a_damaged_or_oversized_archive_is_refused(monkeypatch):
    for name in ("b.csv.gz", "b.xlsx"):
        Path(name).write_bytes(Path(packed()).read_bytes()[:100])
        with pytest.raises(evotape.SettingError, match=f"cannot read {name} as"):
            evotape.run(name, target="price")
    monkeypatch.setattr(reading, "BYTES_MAX", 5000)
    with pytest.raises(evotape.SettingError, match="unpacks to over"):
        evotape.run(packed(), target="price")


def test_x_may_have_a_column_named_y():
    points = pandas.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[*"xyz"])
    result = evotape.run((points, points.y.to_numpy() * 2), **QUICK)
    assert result.champion.columns == ("x", "y", "z")
