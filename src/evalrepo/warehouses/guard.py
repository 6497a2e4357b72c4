"""Refuse SQL that is anything but one read-only statement.

What a read-only transaction would let through (files, the network, other sessions) is found in the
tokens, so that it is refused even in a statement that sqlglot cannot parse.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

_OPENINGS = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "SUMMARIZE"}
_CHANGES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command)

_POSTGRES_FUNCTIONS = r"""
    set_config | setval | nextval | lo_(import|export|creat|create|unlink|put|from_bytea) | dblink\w*
    | pg_(read_|ls_|file_|logdir_|stat_file|stat_reset|stat_statements_reset|advisory_|try_advisory_)\w*
    | pg_(terminate_|cancel_|reload_|rotate_|log_|promote|notify|switch_|backup_|start_|stop_)\w*
    | pg_(create_|drop_|copy_|logical_|replication_|wal_replay_|import_|prewarm|background_)\w*
    | pg_(hba_file_rules|ident_file_mappings|show_all_file_settings)
    | brin_(de)?summarize_\w+ | gin_clean_pending_list | http(_\w+)? | \w+_(to|from)_s3
    # These run SQL that is given as text, where the guard cannot see it.
    | (query|cursor)_to_xml\w* | ts_stat | ts_rewrite | crosstab\d? | connectby | xpath_table
"""
_FUNCTIONS = {
    "postgres": _POSTGRES_FUNCTIONS,
    "redshift": _POSTGRES_FUNCTIONS,
    "duckdb": r"""
        read_\w+ | \w+_scan | parquet_\w+ | sniff_csv | glob | getenv | nextval | setval | which_secret
        | query | json_execute_serialized_sql | (force_)?checkpoint | (en|dis)able_\w+ | write_log
        | truncate_duckdb_logs | \w+_external_resource\w* | \w+_grammar_extension | duckdb_secrets
    """,
    "sqlite": r"load_extension | readfile | writefile | fsdir | fts3_tokenizer",
    "mysql": r"load_file | get_lock | release_(all_)?locks? | sys_(exec|eval)",
    "snowflake": r"system\$\w+ | get_presigned_url | build_(scoped|stage)_file_url | infer_schema",
    "tsql": r"open(rowset|query|datasource) | xp_\w+ | fn_(get_audit_file|trace_gettable|xe_file_\w+)",
    "bigquery": r"external_query",
    "databricks": r"read_\w+ | (try_)?reflect | java_method | secret | http_request | remote_query",
    "clickhouse": r"""
        (file|url|s3|hdfs|azureBlobStorage|iceberg|deltaLake)(Cluster)? | gcs | remote(Secure)?
        | executable | mysql | postgresql | sqlite | mongodb | redis | jdbc | odbc
    """,
    "oracle": r"bfilename | httpuritype",
}
# Refused wherever they stand unquoted. T-SQL starts a second statement without a semicolon.
_WORDS = {
    "tsql": r"""
        insert | update | delete | merge | drop | create | alter | truncate | exec(ute)? | grant | revoke
        | deny | set | declare | use | begin | commit | rollback | backup | restore | shutdown | kill
        | dbcc | waitfor | reconfigure | checkpoint | (upd|x|tab|hold)lockx?
    """,
    "snowflake": r"nextval | procedure",
    "oracle": r"nextval | utl_\w+ | dbms_\w+",
}
# Comments that the database may not end, or skip, where sqlglot does.
_LONE_RETURN = r"(--|\#)[^\n]*\r(?![\r\n]|$)"
_UNSAFE_COMMENTS = {"mysql": rf"/\*M?!|{_LONE_RETURN}"}


def refusal(sql: str, dialect: str, *, enforced: bool) -> str | None:
    """Why this SQL may not run, or None. `enforced`: the database itself refuses to write.

    Raises sqlglot's TokenError for an unclosed string or comment.
    """
    reader = Dialect.get_or_raise(dialect)
    everything = reader.tokenize(sql)
    statements = [list(group) for ends, group in groupby(everything, _ends_statement) if not ends]
    if not statements:
        return "the query is empty"
    if len(statements) > 1:
        return f"a query is one statement, and this holds {len(statements)}"
    tokens = statements[0]
    opening = next((token for token in tokens if token.token_type is not TokenType.L_PAREN), tokens[0])
    if opening.text.upper() not in _OPENINGS:
        return f"only a read-only query may run, and this starts with {opening.text.upper()}"
    if _has_unsafe_comment(sql, everything, dialect):
        return "a comment in this query could run as SQL: remove it"
    if found := next(_forbidden_tokens(sql, tokens, dialect), None):
        return _not_allowed(found)
    try:
        tree = reader.parser().parse(tokens, sql)[0]
    except (SqlglotError, RecursionError) as error:
        return None if enforced else f"the query cannot be shown to be read-only: {_parse_problem(error)}"
    found = next(_forbidden_nodes(tree), None) if tree else None
    return _not_allowed(found) if found else None


def _ends_statement(token: Token) -> bool:
    return token.token_type is TokenType.SEMICOLON


def _not_allowed(what: str) -> str:
    return f"a query may only read the warehouse's tables, so {what} is not allowed"


def _has_unsafe_comment(sql: str, tokens: Sequence[Token], dialect: str) -> bool:
    starts = [0, *(token.end + 1 for token in tokens)]
    ends = [*(token.start for token in tokens), len(sql)]
    unsafe = re.compile(_UNSAFE_COMMENTS.get(dialect, _LONE_RETURN))
    return any(unsafe.search(sql, start, end) for start, end in zip(starts, ends, strict=True))


def _forbidden_tokens(sql: str, tokens: Sequence[Token], dialect: str) -> Iterator[str]:
    functions, words = (
        re.compile(table.get(dialect, "(?!)"), re.IGNORECASE | re.VERBOSE) for table in (_FUNCTIONS, _WORDS)
    )
    for token, following in pairwise(tokens):
        if following.token_type is TokenType.L_PAREN and functions.fullmatch(token.text):
            yield f"the function {token.text}"
        # PostgreSQL also reads (x).f as f(x).
        selects_field = dialect == "postgres" and token.token_type is TokenType.DOT
        built_in = following.text.lower().startswith(("pg_", "lo_", "dblink", "ts_"))
        if selects_field and built_in and functions.fullmatch(following.text):
            yield f"the function {following.text}"
    for previous, token in pairwise(tokens):
        written = sql[token.start : token.end + 1]
        # DuckDB's UNPIVOT has an INTO of its own, and DuckDB has no SELECT INTO.
        if token.token_type is TokenType.INTO and dialect != "duckdb":
            yield "INTO"
        elif words.fullmatch(written):
            yield written.upper()
        elif dialect == "snowflake" and _names_stage(written, previous):
            yield "reading a stage"
        elif dialect == "postgres" and written.upper().startswith('U&"'):
            yield "a name written in Unicode escapes"


def _names_stage(written: str, previous: Token) -> bool:
    is_source = previous.token_type in (TokenType.FROM, TokenType.JOIN)
    return written.startswith("@") or (is_source and written.startswith("'@"))


def _forbidden_nodes(tree: exp.Expr) -> Iterator[str]:
    for node in tree.walk():
        if isinstance(node, _CHANGES):
            yield node.key.upper()
        elif isinstance(node, exp.Into):
            yield "INTO"
        elif isinstance(node, exp.Lock):
            yield "locking rows"
        elif isinstance(node, exp.NextValueFor):
            yield "NEXT VALUE FOR"


def _parse_problem(error: Exception) -> str:
    if isinstance(error, ParseError) and error.errors:
        # The exception's own text holds terminal escapes.
        return "{description}, near {highlight!r} on line {line}".format(**error.errors[0])
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
