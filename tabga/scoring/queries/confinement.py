"""What a user's SQL may be: one SELECT over the problem's tables, whose result is the same every time."""

from collections.abc import Collection
from dataclasses import dataclass

import duckdb

from tabga.errors import TabgaError, unknown
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.failures import pointed
from tabga.scoring.queries.parser import Parser
from tabga.scoring.queries.syntax import PREFIX, Node, bare_name, function_name, is_query, kind, nodes

SELECT = "select "
OPENINGS = ("select", "with", "from", "values", "pivot", "unpivot")
GENERATORS = {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}
CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
UNSTEADY = {
    *("random", "setseed", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "currval", "setval"),
    *("now", "today", "ago", "transaction_timestamp", "get_current_time", "get_current_timestamp", "txid_current"),
}
INTERNAL = {"getvariable", "stats", "vector_type", "write_log", "sleep_ms", "in_search_path", "get_block_size"}
INTERNAL_STARTS = (PREFIX, "pg_", "duckdb_", "json_serialize_", "json_execute_")
UNSTEADY_FIX = "so a candidate would have no one score. Put the values in a table, or use Python with noisy = true."


@dataclass(frozen=True)
class Source:
    """A user's SQL, parsed. `sql` is `text`, after SELECT if that is a bare expression."""

    text: str
    sql: str
    tree: Node

    def error(self, message: str, position: int) -> TabgaError:
        return pointed(message, self.text, position - len(self.sql) + len(self.text))

    @property
    def tables(self) -> set[str]:
        return set(clauses.table_names(self.tree))


def admit(parser: Parser, text: str, tables: Collection[str], columns: Collection[str]) -> Source:
    """Parse a query or a bare expression, refusing all that reaches beyond the named tables."""
    if "\0" in text or PREFIX in text.lower():
        raise TabgaError(f"SQL cannot hold a NUL character, or a name with {PREFIX}. Take it out.")
    sql, reply = text, parser.reply(text)
    words = [text.encode()[start:].lower() for start, _ in duckdb.tokenize(text)[:8]]
    opening = next((word for word in words if not word.startswith(b"(")), b"").split()[:1]
    if reply["error"]:
        bare = parser.reply(SELECT + text)
        if not bare["error"] or (reply["error_type"] == "parser" and b"".join(opening).decode() not in OPENINGS):
            sql, reply = SELECT + text, bare
    if reply["error"] and reply["error_type"] == "parser":
        raise Source(text, sql, {}).error(f"{reply['error_message']}.", int(reply.get("position", -1)))
    if reply["error"] and "pivot" in text.lower():
        raise TabgaError("PIVOT must have the same columns for every candidate. List them: ON day IN ('Mon', 'Tue').")
    if reply["error"] or len(reply["statements"]) != 1:
        raise TabgaError(f"it must be one SELECT query or one expression, not {text.strip()[:60]!r}.")
    source = Source(text, sql, parser.parse(sql))
    for node in clauses.table_references(source.tree):
        name = ".".join(clauses.table_path(node))
        if name.lower() not in map(str.lower, tables):
            raise source.error(str(unknown("table", name, tables)), syntax.extent(node)[0])
    for node in nodes(source.tree):
        if reason := forbidden(node, columns) or ambiguity(node, sql):
            raise source.error(reason, syntax.extent(node)[0])
    return source


def is_power(node: Node) -> bool:
    return function_name(node) in ("^", "**") and syntax.is_operator(node)


def ambiguity(node: Node, sql: str) -> str | None:
    """In mathematics -x^2 is negative and 2^x^2 is 2^(x^2), but DuckDB and spreadsheets work from the left."""
    if not is_power(node):
        return None
    start, end = syntax.extent(node)
    base = syntax.arguments(node)[0]
    base_start, base_end = syntax.extent(base)
    text = sql.encode()[start:end].decode(errors="ignore")
    if is_power(base) and base_start == base_end:  # Without brackets, it has no extent of its own.
        return f"{text} can be read in two ways. Write it as a^(b^c) or as (a^b)^c."
    if not text.startswith("-"):
        return None
    signed = sql.encode()[start:base_end].decode(errors="ignore")
    return f"{text} can be read in two ways. Write -({text[1:].lstrip()}) or ({signed}){text[len(signed) :]}."


def forbidden(node: Node, columns: Collection[str]) -> str | None:
    name = function_name(node)
    if is_query(node) and kind(node) not in ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"):
        return "it must only read, but a step of it writes. Use SELECT."
    if name in ("^-", "^+"):
        return "an exponent with a sign needs brackets, as in 10^(-3)."
    if kind(node) == "PARAMETER":
        return "it cannot have parameters. Write a variable by its name alone."
    if kind(node) == "SHOW_REF":
        return "it cannot describe the database. Use SELECT."
    if kind(node) == "TABLE_FUNCTION" and clauses.table_function(node) not in GENERATORS:
        return f"{clauses.table_function(node)}() is out of reach: SQL reads only what [tables] lists."
    if name in INTERNAL or name.startswith(INTERNAL_STARTS):
        return f"{name}() is out of reach: SQL reads only what [tables] lists."
    if name in UNSTEADY or name.startswith("current_") or (name == "age" and len(syntax.arguments(node)) < 2):
        return f"{name}() changes from call to call, {UNSTEADY_FIX}"
    if bare_name(node) in CLOCKS and bare_name(node) not in columns:
        return f"{bare_name(node)} changes from run to run, {UNSTEADY_FIX}"
    if (clauses.sample_seed(node) or 0) < 0:
        return "SAMPLE draws other rows each time. Give it a seed, as in USING SAMPLE 10 ROWS (reservoir, 1)."
    return None
