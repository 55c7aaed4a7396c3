"""A grammar (llama.cpp's GBNF) of the SELECT statements that make sense on a catalog's tables.

Tables, columns and category values are enumerated, and each column takes only the operations of its type. A comment
first says what is asked for, which keeps a number from being given for a name. The model writes no joins: `sql.py`
adds them, and writes out GROWTH.
"""

import itertools

from chatbot.common.text import folded
from chatbot.data.readers.base import Column
from chatbot.llm.grammars import any_of
from chatbot.tools.python.query.catalog import ROW_NUMBER, Catalog
from chatbot.tools.python.query.names import aliases, column_names

STAND_IN_NAME = "figure"
_MOST_ENUMERATED = 60

_RULES = r"""
query ::= "-- " (for-number | for-names | for-several | for-anything)
for-number ::= ("how many" | "how much") "\nSELECT " (whole | looked-up | grouped)
for-names ::= "which " column "\nSELECT " (ranked | rows)
for-several ::= (("how many" | "how much") " and " [a-z ]{3,30}) "\nSELECT " named ", " whole
for-anything ::= ("what " [a-z] [a-z_ ]{0,20} | "a table") "\nSELECT " (whole | grouped | rows)
for-a-table ::= "-- a table\nSELECT " (grouped | rows)
whole ::= named (", " named){0,4} source (group order? limit?)?
named ::= totals name?
name ::= " AS figure"
looked-up ::= amount source row-order? limit?
grouped ::= by-group having? order? limit?
ranked ::= by-group (having order? | order) limit?
by-group ::= key (", " key){0,2} (", " measure name?){0,3} source group
rows ::= "DISTINCT "? cell (", " cell){0,4} source row-order? limit?
row-order ::= " ORDER BY " (cell | "row_number") direction?
source ::= " FROM " table where?
inner ::= "(SELECT " (total | column) source ")"
where ::= " WHERE " conditions
group ::= " GROUP BY " key (", " key){0,2}
having ::= " HAVING " aggregate comparison (number | inner)
order ::= " ORDER BY " (measure | key | "figure") direction?
measure ::= (number operator)? total (operator (total | number)){0,3} | growth
growth ::= "PERCENT_"? "GROWTH(" aggregate ", " conditions ", " conditions ")"
direction ::= " DESC" | " ASC"
limit ::= " LIMIT " [1-9] [0-9]{0,2}
cell ::= key | amount | "*"
totals ::= (number operator)? share (operator (share | number)){0,3}
share ::= total | growth | inner | "ABS(" totals ")" | "ROUND(" totals ", " [0-9] ")" | "(" totals ")"
total ::= aggregate (" FILTER (WHERE " conditions ")")?
aggregate ::= "COUNT(" ("*" | "DISTINCT "? column) ")" | statistic "(" amount ")" | extreme | correlation
correlation ::= "CORR(" numeric ", " numeric ")"
extreme ::= ("MIN(" | "MAX(") (amount | column) ")"
statistic ::= "SUM" | "AVG" | "MEDIAN" | "STDDEV"
amount ::= term (operator (term | number)){0,3}
conditions ::= clause ((" AND " | " OR ") clause){0,4}
clause ::= condition | "(" condition (" OR " condition){1,3} ")"
general ::= column " IS " "NOT "? "NULL" | column " NOT"? " IN " inner | related | range | placed
placed ::= "row_number" comparison (number | place ((" + " | " - ") number)?)
place ::= "(SELECT " ("row_number" | "MIN(row_number)" | "MAX(row_number)") source ")"
related ::= column comparison inner ((" + " | " - ") number)?
range ::= amount (comparison (number | amount) | " BETWEEN " number " AND " number | numbers)
numbers ::= " IN (" number (", " number){0,9} ")"
comparison ::= " = " | " != " | " > " | " >= " | " < " | " <= "
operator ::= " * " | " / " | " + " | " - "
number ::= "-"? [0-9]{1,15} ("." [0-9]{1,8})?
string ::= "'" ([^'\n\\] | "''"){1,80} "'"
"""
# A rule that nothing can satisfy is a dead end for the model, so dates are offered only where there are some.
_WITHOUT_DATES = r"""key ::= column
term ::= numeric | "(" amount ")"
"""
_WITH_DATES = r"""key ::= column | part | ("DAYNAME(" | "MONTHNAME(") date ")" | "STRFTIME(" date ", '%Y-%m')"
term ::= numeric | "(" amount ")" | part | "DATE_DIFF('day', " date ", " date ")"
part ::= ("YEAR(" | "QUARTER(" | "MONTH(" | "DAY(" | "HOUR(") date ")"
period ::= date (comparison (day | date) | " BETWEEN " day " AND " day)
day ::= "'" [0-9]{4} "-" [01] [0-9] "-" [0-3] [0-9] "'"
"""


def query_rules(catalog: Catalog, goal: str) -> str:
    """The rule `query`, and all that it refers to."""
    columns = column_names(catalog)
    columns |= {alias: columns[name] for alias, name in aliases(columns).items()}
    numeric = [
        name for name, (_, one) in columns.items() if one.kind in ("integer", "number") or catalog.holds_numbers(one)
    ]
    rules = {
        "table": any_of([*catalog.all_tables, *catalog.without_repeats]),
        "column": any_of(columns),
        "numeric": any_of(numeric or [ROW_NUMBER]),
    }
    tests = ["general"]
    if dates := [name for name, (_, one) in columns.items() if one.kind == "date"]:
        rules["date"] = any_of(dates)
        tests.append("period")
    for number, (name, (tables, column)) in enumerate(columns.items()):
        if column.kind in ("text", "boolean") and column.counts:
            rules[value := f"value{number}"] = _values(column, goal)
            if column.kind == "text" and catalog.all_tables[tables[0]].is_sampled:  # The sample may lack the value.
                rules[value] += " | string"
            listed = f'" NOT"? " IN (" {value} (", " {value}){{0,9}} ")"'
            like = ' | " NOT"? " ILIKE " string' if column.kind == "text" else ""
            tests.append(f"{any_of([name])} (comparison {value} | {listed}{like})")
    rules["condition"] = " | ".join(tests)
    own = "".join(f"{name} ::= {rule}\n" for name, rule in rules.items())
    return _RULES + (_WITH_DATES if dates else _WITHOUT_DATES) + own


def _values(column: Column, goal: str) -> str:
    if column.kind == "boolean":
        return any_of(["TRUE", "FALSE"])
    if column.distinct > _MOST_ENUMERATED:
        return "string"
    # A name that the table lacks must not be forced into one that it has.
    lacking = [name for name in _capitalised(goal) if folded(name) not in column.folded_values]
    return any_of("'" + str(value).replace("'", "''") + "'" for value in [*column.counts, *lacking])


def _capitalised(goal: str) -> list[str]:
    """The words after the first that begin with a capital, in any alphabet that has them."""
    words = ("".join(itertools.takewhile(str.isalnum, word)) for word in goal.split()[1:])
    return [word for word in words if len(word) > 1 and word[0].isupper()]
