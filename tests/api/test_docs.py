"""The docs' code runs, and their reference tables are complete."""

import re

import pytest

import evotape
from evotape.analysis.sql.catalogue import CATALOGUE
from evotape.kernel import codes
from evotape.kernel.decide.control.inputs import INPUTS, SPECIES_INPUTS
from evotape.kernel.decide.control.search_inputs import SEARCH_INPUTS
from evotape.kernel.decide.mutation.operators import BUILT_IN
from evotape.kernel.fold.kinds import KINDS, TABLES
from support.runs import ROOT

PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(language):
    return [
        pytest.param(code, id=f"{path.stem}-{nth}")
        for path, text in sorted(PAGES.items())
        for nth, code in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
        if "def test_" not in code
    ]


def page(name):
    return PAGES[ROOT / "docs" / name]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_runs_and_leaves_a_tape(code, tmp_path):
    exec(code, {})
    assert evotape.info(next(tmp_path.rglob("*.tape"))).generations


@pytest.fixture(scope="module")
def solved_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    evotape.sweep("parity-3", seeds="1..2", controller="conglomerate", workers=1, out=folder)
    evotape.run("parity-3", preset="strategy", seed=1, generations=3, out=folder / "sampled.tape")
    with evotape.connect(folder) as connection:
        yield connection


@pytest.mark.parametrize("query", blocks("sql"))
def test_sql_finds_rows(query, solved_runs):
    assert solved_runs.sql(query).fetchall()


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path, file)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, (path, anchor)


def test_every_sql_column_is_listed():
    for name, table in CATALOGUE.items():
        section = page("tables.md").split(f"### {name}\n")[1].split("###")[0]
        assert sorted(re.findall(r"`(\w+)`", section)) == sorted(f.name for f in table.fields)


def test_every_column_code_and_operator_is_listed():
    for kind in {*KINDS.values(), *TABLES.values()}:
        columns = (f"`{c.name}` {c.type_name}{'[]' * c.listed}" for c in kind.columns)
        assert f"| `{kind.kind}` | {', '.join(columns)} |" in page("tape-format.md")
    for code in set(codes.Code.__subclasses__()) - {codes.Edit}:
        is_on_tapes = code.__module__ == codes.__name__
        assert not is_on_tapes or f"| {', '.join(code.labels())} |" in page("tape-format.md")
    assert all(f"`{name}`" in page("algorithm.md") for name in BUILT_IN)


def test_every_input_of_a_controller_is_listed():
    for name, meaning in (*INPUTS.items(), *SEARCH_INPUTS.items(), *SPECIES_INPUTS.items()):
        assert f"| `{name}` | {meaning.rstrip('.')} |" in page("controllers.md")
