import pytest

from evalrepo.errors import EvalrepoError


@pytest.fixture
def load(connect, tmp_path):
    def loaded(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return connect(tmp_path, files="t.csv")

    return loaded


def test_a_spreadsheets_cell_arrives_whole(load):
    table = load('\ufeffcity,n\r\n"Zürich, ""Nord""\r\nWest",1\r\n').query("from t").table
    assert (table.columns, table.rows) == (("city", "n"), (('Zürich, "Nord"\r\nWest', "1"),))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nx,1250.50",
        "a;b\nx;1.250,50\n",
        "a\tb\nx\t1,250.50\n",
        'a, b\r\n   \n x, "1,250.50"\n',
        "sep=;\na;b\nx;1250,50\n",
        '\n,,\n a ,b,\nx,"$1,250.50",\n,,\n\n',
    ],
)
def test_layouts(load, text):
    table = load(text).query("from t").table
    assert (table.columns, table.rows) == (("a", "b"), (("x", "1250.50"),))


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["00731", "10115"], "text", ["00731", "10115"]),
        (["+4930123456"], "text", ["+4930123456"]),
        (["12E3", "45E1"], "text", ["12E3", "45E1"]),
        (["1234567890123456.78", "1"], "decimal", ["1234567890123456.78", "1.00"]),
        (["(12.50)", "−3", "+4", "5-"], "decimal", ["-12.50", "-3.00", "4.00", "-5.00"]),
        (["1 250,50 €", "3,00 €"], "decimal", ["1250.50", "3.00"]),
        (["$1", "€1"], "text", ["$1", "€1"]),
        (["1e-05", "2"], "float", ["0.00001", "2.0"]),
        (["1", "N/A", ""], "integer", ["1", None, None]),
        (["NA", "EU"], "text", ["NA", "EU"]),
        (["TRUE", "false"], "boolean", ["true", "false"]),
        (["01.02.2026"], "date", ["2026-02-01"]),
        (["1/2/26", "1/31/26"], "date", ["2026-01-02", "2026-01-31"]),
        (["1/2/2026 9:30", "31/1/2026"], "timestamp", ["2026-02-01T09:30:00", "2026-01-31T00:00:00"]),
        (["2026-01-01", "2026-01-01 09:30"], "timestamp", ["2026-01-01T00:00:00", "2026-01-01T09:30:00"]),
        (["2026-01-01T01:00:00+02:00"], "timestamp", ["2025-12-31T23:00:00+00:00"]),
    ],
)
def test_a_column_has_the_type_of_all_its_cells(load, cells, kind, expected):
    table = load("k;v\n" + "".join(f"x;{cell}\n" for cell in cells)).query("select v from t").table
    assert (table.kinds, [cell for (cell,) in table.rows]) == ((kind,), expected)


def test_a_late_fraction_is_not_rounded(load):
    warehouse = load("v\n" + "1\n" * 50_000 + "0.4\n")
    assert warehouse.query("select sum(v) from t").table.rows == (("50000.4",),)


def test_late_text_stops_a_sum_and_is_shown(load):
    result = load("v\n" + "1\n" * 50_000 + "soon\n").query("select sum(v) from t")
    assert "t.csv: the column v is text because it holds 'soon'" in result.error


def test_one_column_tells_the_decimal_mark_of_another(load):
    assert load("a;b\n1.250;2,5\n").query("from t").table.rows == (("1250", "2.5"),)


@pytest.mark.parametrize("cell", ["01/02/2026", "1.250"])
def test_an_ambiguous_column_stops_only_the_queries_that_use_it(load, cell):
    warehouse = load(f"k;v\nx;{cell}\n")
    result = warehouse.query("select max(v) from t")
    assert (result.status, f"t.csv: in the column v, {cell!r}" in result.error) == ("rejected", True)
    assert warehouse.query("select k, v_text from t").table.rows == (("x", cell),)


@pytest.mark.parametrize(
    "rows",
    [
        "",
        "Shell,1/Total,5",
        "Shell,1/BP,2/Total,3/Eni,4",
        "Invoice total,100/Payment,100",
        "Shell,25/BP,0/Eni,0/,25",
        "Shell,10/BP,10/Total,20/Eni,30/Total,90",
        "Shell,1/Total,1/BP,4",
        "Shell,1/BP,1/Total,2/Eni,3/Total,9",
        "Shell,0.01/BP,0.01/Total,0.01",
        "Goods,10/Services,20/Total revenue,30",
        "EMEA,10/APAC,20/,5",
    ],
)
def test_every_row_that_is_no_total_counts(load, rows):
    counted = load("k,n\n" + rows.replace("/", "\n")).query("select count(*) from t")
    assert counted.table.rows == ((str(rows.count(",")),),)


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("EMEA,10/EMEA,20/EMEA Total,30/APAC,5/APAC Total,5/Grand Total,35", 6),
        ("EMEA,10/EMEA,20/Subtotal,30/APAC,5", 3),
        ("EMEA Total,30/Bonn,10/Lyon,20/APAC Total,5/Pune,5", 1),
        ("EMEA,10/APAC,20/Total,30/Exported on Monday,", 3),
        ("Total,30/EMEA,10/APAC,20", 1),
        ("EMEA,10/APAC,20/Total (2 regions),30", 3),
        ("EMEA,10/APAC,20/,30", 3),
        ("a,1/b,2/Total,3", 3),
        ("a,5/Total,5", 2),
        ("a,33/b,33/c,33/\u00a0Gesamtergebnis,100", 4),
        ("a,10/b,20/,30/Exported on Monday,", 3),
        ("a,10/b,20/Total EMEA,30/c,5/d,6/Total APAC,11/Total,41", 7),
        ("Shell,10/Total,5/BP,20/Total,35", 4),
    ],
)
def test_totals_among_the_rows_are_refused(load, rows, total):
    with pytest.raises(EvalrepoError, match=f"data row {total} is a total"):
        load("k,n\n" + rows.replace("/", "\n"))


def test_one_column_that_adds_up_by_chance_makes_no_subtotal(load):
    warehouse = load("k,orders,revenue\nShell,10,10.5\nBP,10,20\nTotal,20,77\nEni,7,3\n")
    assert warehouse.query("select sum(orders) from t").table.rows == (("47",),)


def test_text_that_looks_the_same_is_the_same(load):
    warehouse = load('k,n\nZürich,1\nZürich ,2\n" Zürich\u00a0",4\nZu\u0308rich,8\n')
    assert warehouse.query("select sum(n) from t where k = 'Zürich'").table.rows == (("15",),)


def test_an_error_cell_in_the_first_row_is_named_first(load):
    error = load("k,v\n1,#DIV/0!\n2,20.50\n").query("select sum(v) from t").error
    assert error.startswith("t.csv: the column v is text because it holds '#DIV/0!'")
    assert "Candidate" not in error
