"""Nothing in a table is lost or misread without a word."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import evotape
from evotape.cli import execute
from evotape.experiments.tables import dataset, roles

QUICK = {"seed": 1, "generations": 3, "population": 20}
KINDS = ["small", "average", "large"]
SIZES = [f"{n * 7 % 90},{KINDS[n % 3]},{n * 7 % 90 + n % 3 + 0.5}" for n in range(60)]


def write(name, *lines, encoding="utf-8"):
    Path(name).write_text("\n".join(lines) + "\n", encoding)
    return name


def train(*lines, target="y", encoded="utf-8", **options):
    return evotape.run(write("a.csv", *lines, encoding=encoded), target=target, **QUICK | options)


def features(result):
    return {feature.name: feature.categories for feature in result.champion.encoding.features}


@pytest.mark.parametrize(
    "spoiled",
    [
        {29: '1,small,"2'},
        {29: '1,"small,2', 40: '1,"large",2'},
        {29: '1,"small,2', 30: '1,large",2'},
    ],
)
def test_an_open_quote_is_an_error_that_names_its_line(spoiled):
    rows = [spoiled.get(at, row) for at, row in enumerate(SIZES)]
    with pytest.raises(evotape.SettingError, match="line 31: a quote is left open"):
        train("x,kind,y", *rows)
    with pytest.raises(evotape.SettingError, match="line 31: a quote is left open"):
        evotape.predict(train("x,kind,y", *SIZES), write("b.csv", "x,kind,y", *rows))


def test_a_cell_may_have_several_lines_and_the_last_may_not_stay_open():
    result = train("x,kind,y", *SIZES)
    answers = evotape.predict(result, write("b.csv", "x,kind", '1,"a, ""b""\nc" ', "2,small"))
    assert [answer["line"] for answer in answers] == [2, 4]
    with pytest.raises(evotape.SettingError, match="line 3: a quote"):
        evotape.predict(result, write("b.csv", "x,kind", "1,small", '2,"small'))


def test_predict_answers_every_row(caplog):
    result = train("x,kind,y", *SIZES)
    rows = ["1,small", "x,kind", ",", "", "70,average", "---,---", "Exported on Monday"]
    answers = evotape.predict(result, write("b.csv", "x,kind", *rows))
    first, gap, last = result.champion.activate([[1, "small"], [None, None], [70, "average"]])[:, 0]
    assert {a["line"]: a["y"] for a in answers} == {
        2: first,
        3: None,
        4: gap,
        6: last,
        7: None,
        8: None,
    }
    assert "lines 3, 7, 8" in caplog.text


@pytest.mark.parametrize(("mark", "value"), [(",", 22000), (".", 22)])
def test_predict_remembers_the_decimal_mark(mark, value):
    result = train("x;z;y", *(f"{n * 7 % 40}{mark}5;{n % 7};{n}{mark}25" for n in range(40)))
    saved = evotape.export(result, out="a.json")
    (answer,) = evotape.predict(saved, write("b.csv", "x;z", "22.000;1"))
    assert answer["y"] == result.champion.activate([value, 1])[0]
    if mark == ",":
        with pytest.raises(evotape.SettingError, match=r"line 2.*--decimal"):
            evotape.predict(saved, write("b.csv", "x,z", "22.000,1"))


def test_predict_takes_one_column_with_decimal_commas_and_gaps():
    result = train("x;y", *(f"{n * 7 % 40},5;{n},25" for n in range(40)))
    for cells, values in ((["1,5", "", "2"], [1.5, None, 2]), (["22.000"], [22000])):
        answers = evotape.predict(result, write("b.csv", "x", *cells))
        assert [[a["y"]] for a in answers] == result.champion.activate(np.c_[values]).tolist()


@pytest.mark.parametrize("word", ["NA", "None", "null", "n/a"])
def test_a_class_or_category_may_be_named_like_a_gap(word):
    names = [word, "EU", "Asia"]
    rows = [f"{n % 7},{names[n % 3]},{names[n // 20]}" for n in range(60)]
    result = train("x,region,y", *rows)
    assert result.champion.classes == tuple(names) and word in features(result)["region"]
    assert result.report["left_out"] == []
    result = train("x,region,y", *rows, missing=word)
    assert result.champion.classes == ("EU", "Asia")
    assert result.report["left_out"][0].startswith("20 rows without a target")


def test_python_is_told_of_all_that_is_left_out(caplog):
    rows = [f"{n},{row}" for n, row in enumerate(SIZES)]
    said = train("Sizes", "id,x,kind,y", "99,1,small,", *rows, "Total,1,,1").report["left_out"]
    assert said == [
        "left out as no data: lines 1, 64",
        "1 rows without a target are left out: line 3",
        "the column 'id' is left out, as it is an id",
    ]
    assert all(each in caplog.text for each in said)


@pytest.mark.parametrize(("target", "column"), [("average", "2"), ("8.5", "3"), ("3", "3")])
def test_a_file_without_a_header_loses_no_row(target, column):
    with pytest.raises(evotape.SettingError, match=r"line \d+ looks like data.*--no-header"):
        train(*SIZES, target=target)
    result = train(*SIZES, target=column, header=False)
    assert result.digest == train("1,2,3", *SIZES, target=column, header=True).digest
    answers = evotape.predict(result, write("b.csv", *SIZES))
    assert [answer["line"] for answer in answers] == list(range(1, 61))


def test_numbers_that_count_up_are_a_header_only_at_the_top():
    rows = [f"{n % 2},{n % 3 + 3},{n % 5}.5" for n in range(30)]
    for header in ("0,1,2", "2019,2020,2021"):
        assert train(header, *rows, target=header.split(",")[2]).report["left_out"] == []
    with pytest.raises(evotape.SettingError, match="line 31 looks like data"):
        train(*rows, "0,1,2", *rows, target="2")


def test_a_plain_network_answers_the_first_rows_of_a_file_without_a_header(xor_tape):
    assert len(evotape.predict(xor_tape, write("b.csv", "$1,5%", "0,1"))) == 2
    with pytest.raises(evotape.SettingError, match="line 1: a number is missing"):
        evotape.predict(xor_tape, write("b.csv", "1,", "0,1"))


@pytest.mark.slow
def test_every_category_has_an_input_or_is_named(monkeypatch):
    rows = [f"town{n % 50},{n % 50 + 0.5}" for n in range(500)]
    assert len(features(train("town,y", *rows))["town"]) == 50
    monkeypatch.setattr(dataset, "CELLS_MAX", 40 * 500)
    assert train("town,y", *rows).report["left_out"][0].startswith("10 categories of 'town'")


def test_postcodes_and_dates_are_no_quantities():
    rows = [
        f"{n % 4 * 3001:05},{20240101 + n % 3},{20240101 + n % 28 + n // 28 * 100},{row}"
        for n, row in enumerate(SIZES)
    ]
    result = train("area,batch,day,x,kind,y", *rows)
    assert set(features(result)["area"]) == {"00000", "03001", "06002", "09003"}
    assert len(features(result)["batch"]) == 3 and features(result)["x"] is None
    assert "'day' is left out, as it is dates" in result.report["left_out"][0]
    assert features(train("area,batch,day,x,kind,y", *rows, numeric="day"))["day"] is None


@pytest.mark.parametrize(
    ("encoding", "name", "towns"),
    [
        ("cp1250", "wielkość", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", "вес", ["Москва", "Казань", "Омск"]),
        ("gbk", "重量", ["北京", "上海", "广州"]),
        ("shift_jis", "重さ", ["東京", "大阪", "名古屋"]),
        ("cp1252", "Größe", ["München", "Köln", "Bonn"]),
    ],
)
def test_code_pages_are_read_and_shown(encoding, name, towns, caplog):
    rows = [f"{n % 7},{towns[n % 3]}" for n in range(30)]
    result = train(f"{name},y", *rows, encoded=encoding)
    assert (result.champion.columns, result.champion.classes) == ((name,), tuple(towns))
    assert "read as" in caplog.text
    assert len(evotape.predict(result, write("b.csv", name, "1", encoding=encoding))) == 1


def test_an_encoding_can_be_given(capsys):
    write(
        "a.csv",
        "вес,y",
        *(f"{n % 7},{'да' if n % 2 else 'нет'}" for n in range(30)),
        encoding="koi8-r",
    )
    run = ["run", "a.csv", "--target", "y", "--generations", "2", "--out", "a.tape", "--encoding"]
    for wrong, cause in (("klingon", "no encoding 'klingon'"), ("utf-8", "line 1")):
        assert execute([*run, wrong]) == 2 and cause in capsys.readouterr().err
    assert execute([*run, "koi8-r"]) == 0 and evotape.resume("a.tape", generations=3)
    capsys.readouterr()
    assert execute(["predict", "a.tape", "a.csv", "--encoding", "koi8-r", "--format", "json"]) == 0
    assert "p(да)" in json.dumps(json.loads(capsys.readouterr().out), ensure_ascii=False)


def test_a_tapes_encoding_beats_later_rules(monkeypatch):
    rows = [f"{n % 4 * 3001:05},t{n % 50},{['NA', 'a', 'b'][n % 3]}" for n in range(300)]
    with monkeypatch.context() as earlier:
        earlier.setattr(dataset, "CATEGORIES_MAX", 30)
        earlier.setattr(roles, "kind_of_code", lambda *_: None)
        expected = train("area,town,y", *rows, generations=5).digest
        result = train("area,town,y", *rows, out="a.tape")
    assert features(result)["area"] is None and len(features(result)["town"]) == 30
    assert evotape.resume("a.tape", generations=5).digest == expected
    assert evotape.verify("a.tape", evaluate=True)
    assert features(train("area,town,y", *rows, start_from=result)) == features(result)


def test_a_column_that_counts_the_rows_is_no_input_though_some_rows_are_dropped():
    rows = [f"{n + 1},{row}" for n, row in enumerate(SIZES)]
    assert "No" not in features(train("No,x,kind,y", *rows[:9], "10,1,small,", *rows[10:]))
    test = write("b.csv", "No,x,kind,y", *rows[:20])
    assert "No" not in features(train("No,x,kind,y", *rows, test=test))


def test_a_class_may_have_the_targets_name_under_a_header_with_a_blank():
    rows = (f"{n},{n * 7 % 90}.5,{('ham', 'spam')[n % 2]}" for n in range(40))
    assert train(",size,spam", *rows, target="spam").champion.classes == ("ham", "spam")


@pytest.mark.parametrize(
    ("last", "count"), [("Total Recall,5,7.5", 61), ("Total sales,2670,2760", 60)]
)
def test_a_last_row_that_starts_with_total_stays_if_it_is_no_sum(last, count):
    rows = (f"film {n},{n * 7 % 90},{n * 7 % 90 + 1.5}" for n in range(60))
    assert len(evotape.split(write("a.csv", "film,x,y", *rows, last), target="y")) == count


def test_a_very_long_cell_and_a_percentage_in_brackets_are_read():
    rows = [f"{row},short" for row in SIZES]
    result = train(
        "x,kind,y,note", *rows, f'(12.5%),small,1,"{"long, " * 30_000}"', ignore=["note"]
    )
    plain = train("x,kind,y,note", *rows, "-0.125,small,1,short", ignore=["note"])
    assert result.digest == plain.digest


def test_other_rows_are_scored_as_training_would_have_read_them():
    rows = [f"{n},{n * 7 % 90},{float(n * 7 % 90 > 40)}" for n in range(5, 65)]
    result = train("w,x,y", *rows)
    whole = write("b.csv", "w,x,y", *(row.removesuffix(".0") for row in rows))
    score = evotape.evaluate(result.path, rows="a.csv").score
    assert evotape.evaluate(result.path, rows=whole).score == score > 0.9
    result = train("x,kind,y", *SIZES, missing=["-999"])
    total = sum(float(row.rpartition(",")[2]) for row in SIZES)
    for last in ("1,small,-999", f",,{total}"):
        other = write("b.csv", "x,kind,y", *SIZES, last)
        assert evotape.evaluate(result.path, rows=other).count == len(SIZES)


def test_starting_from_a_network_says_when_it_may_have_seen_the_test_rows(caplog):
    first = train("x,kind,y", *SIZES)
    train("x,kind,y", *SIZES, start_from=first.path)
    assert "trained on other rows" not in caplog.text
    train("x,kind,y", *SIZES, start_from=first.path, split_seed=1)
    assert "trained on other rows" in caplog.text


def test_runs_of_a_table_that_was_edited_are_not_pooled():
    train("x,kind,y", *SIZES, out="f/1.tape")
    train("x,kind,y", *SIZES[1:], out="f/2.tape")
    with pytest.raises(evotape.SettingError, match="runs of different tasks"):
        evotape.compare("f", "f")


def test_exported_python_takes_the_words_for_a_missing_number():
    evotape.export(train("x,kind,y", *SIZES), out="champion.py")
    act = runpy.run_path("champion.py")["act"]
    assert {act([cell, "small"]) for cell in ("n/a", "NULL", "-", "#N/A")} == {act([None, "small"])}


def test_numbers_with_one_unit_are_numbers_and_another_unit_is_refused():
    cells = [row.split(",") for row in SIZES]
    dressed = [f"{x} g,{kind},{y}°C" for x, kind, y in cells]
    result, plain = (
        train("x,kind,y", *dressed, "n/a,small,1°C"),
        train("x,kind,y", *SIZES, ",small,1"),
    )
    assert result.digest == plain.digest
    (answer,) = evotape.predict(result, write("b.csv", "x,kind", "7 g,small"))
    assert answer["y"] == result.champion.activate(["7g", "small"])[0]
    assert answer["y"] == plain.champion.activate([7, "small"])[0]
    with pytest.raises(evotape.SettingError, match="'7 kg' in 'x' is no number"):
        evotape.predict(result, write("b.csv", "x,kind", "7 kg,small"))
    assert features(train("x,kind,y", *dressed, categorical=["x"]))["x"]
    few = [f"{36 + 24 * (int(x) % 2)} months,{kind},{y}" for x, kind, y in cells]
    assert set(features(train("x,kind,y", *few))["x"]) == {"36 months", "60 months"}


def test_a_column_of_lists_does_not_make_thousands_of_decimals():
    lines = [
        "x,tags,y",
        *(f'{n * 7 % 90},"{n % 3},{n % 2 + 3}",{n % 9 + 1}.{100 + n}' for n in range(60)),
    ]
    with pytest.raises(evotape.SettingError, match=r"'1\.100' in 'y' can be read two ways"):
        train(*lines)
    assert train(*lines, categorical=["tags"]).champion.encoding.offset < 10
    assert train(*lines, decimal=",").champion.encoding.offset > 1000
