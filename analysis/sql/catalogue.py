"""Every table, view and macro by name, and which of them a query needs."""

import json
import re
from collections.abc import Iterable, Iterator

import duckdb

from ...kernel.errors import unknown
from .quoting import literal
from .schema import ANCESTRY_TABLES, GENE_TABLES, RUN, RUNS, STUDY_TABLES, TABLES, Field, Table
from .views import VIEWS

CATALOGUE: dict[str, Table] = {
    "runs": RUNS,
    **TABLES,
    **ANCESTRY_TABLES,
    **GENE_TABLES,
    **STUDY_TABLES,
    **{name: view.table for name, view in VIEWS.items()},
}
_SOURCES = re.compile(r"(?:FROM|JOIN)\s+(\w+)")  # as the views write them
_COLUMN_NAMES = re.compile(r'"column_names":\[[\w",]*\]|"alias":"\w+"')


def fields_of(name: str) -> tuple[Field, ...]:
    fields = CATALOGUE[name].fields
    return fields if fields[0].name == "folder" else (RUN, *fields)


def is_macro(name: str) -> bool:
    return name in VIEWS and bool(VIEWS[name].parameters)


def named_in(query: str) -> set[str]:
    """The names in a user's query, but for those that its parser takes only for columns.

    Where it is no SELECT, a column with a table's name counts too. That costs time, and no more.
    """
    words = CATALOGUE.keys() & set(re.findall(r"\w+", query.lower()))
    if len(words) < 2:
        return words
    with duckdb.connect() as parser:
        (tree,) = parser.sql(f"SELECT json_serialize_sql({literal(query)})::TEXT").fetchall()[0]
    if json.loads(tree)["error"]:
        return words
    return words & set(re.findall(r"\w+", _COLUMN_NAMES.sub("", tree).lower()))


def with_needs(names: Iterable[str]) -> set[str]:
    """These, and all that they are made from."""
    found = set()
    for name in names:
        if name not in CATALOGUE:
            raise unknown("table", name, CATALOGUE)
        if name in VIEWS:
            found |= with_needs(CATALOGUE.keys() & _SOURCES.findall(VIEWS[name].query))
        elif name in GENE_TABLES or name in ANCESTRY_TABLES:
            found |= {"genomes", "generations"}
        found.add(name)
    return found


def definition(name: str, query: str) -> str:
    """The statement that makes a view, or a macro, of a query."""
    if is_macro(name):
        return f"CREATE MACRO {name}({VIEWS[name].parameters}) AS TABLE {query}"
    return f"CREATE VIEW {name} AS {query}"


def comments(name: str, kind: str = "VIEW") -> Iterator[str]:
    about = literal(CATALOGUE[name].about)
    if is_macro(name):
        yield f"COMMENT ON MACRO TABLE {name} IS {about}"
        return
    yield f"COMMENT ON {kind} {name} IS {about}"
    for field in fields_of(name):
        yield f'COMMENT ON COLUMN {name}."{field.name}" IS {literal(field.about)}'


def listing(name: str | None) -> tuple[list[str], list[tuple[str, ...]]]:
    """The headings and rows of a list of all tables, or of one's columns."""
    if name is None:
        calls = {each: f"{each}({VIEWS[each].parameters})" for each in VIEWS if is_macro(each)}
        return ["table", "comment"], [(calls.get(n, n), t.about) for n, t in CATALOGUE.items()]
    with_needs([name])
    return ["column", "type", "comment"], list(fields_of(name))
