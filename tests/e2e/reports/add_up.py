"""Checks every grouping and format of `paddock cost` against the ledger's own rows.

    add_up.py MONTH

The ledger must have rows in that month, and on both sides of it.
"""

import csv
import html
import io
import itertools
import json
import os
import random
import re
import subprocess
import sys
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal, getcontext

import openpyxl

getcontext().prec = 60
MONTH = sys.argv[1]
KEYS = """tenant cost_center user route provider model meter day month batch label:team label:env
          job unit_price basis paid_by corrects""".split()  # noqa: SIM905
FILTERS = {"cost_center", "user", "route", "provider", "model", "meter", "batch", "job", "basis"}
SUMS = {
    "token_cost": ("amount", "_token"),
    "compute_cost": ("amount", "_second"),
    "call_cost": ("amount", "call"),
    "adjustments": ("amount", "adjustment"),
    "cost": ("amount", ""),
    "billed": ("billed", ""),
    "input_tokens": ("quantity", "input_token"),
    "cache_read_tokens": ("quantity", "cache_read_token"),
    "cache_write_tokens": ("quantity", ("cache_write_token", "cache_write_1h_token")),
    "output_tokens": ("quantity", "output_token"),
    "priced_calls": ("quantity", "call"),
    "cpu_seconds": ("quantity", "cpu_second"),
    "gib_seconds": ("quantity", "gib_second"),
}
NO_ID = "00000000-0000-0000-0000-000000000000"


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_ledger():
    query = """select to_jsonb(l) || jsonb_build_object('tenant', t.name, 'user', g."user",
                                                        'labels', g.labels)
               from paddock.ledger l join paddock.tenant t on t.id = l.tenant
               left join paddock.job_tag g on (g.job, g.tenant) = (l.job, l.tenant)"""
    for line in run("psql", "-XAt", os.environ["PADDOCK_DATABASE"], "-c", query).splitlines():
        row = json.loads(line, parse_float=Decimal)
        yield row | {
            "month": row["day"][:7],
            "user": row["user"] or "",
            "job": row["job"].replace(NO_ID, ""),
            "batch": row["batch"].replace(NO_ID, ""),
            "price": Decimal(row["unit_price"]),
            "unit_price": f"{Decimal(row['unit_price']).normalize():f}",
            "basis": "estimated" if row["estimated"] else "measured",
            "paid_by": "tenant" if row["tenant_paid"] else "operator",
            "corrects": "",
            **{f"label:{name}": (row["labels"] or {}).get(name, "") for name in ("team", "env")},
        }


def sums(rows):
    result = {
        name: sum(Decimal(row[column]) for row in rows if row["meter"].endswith(meters))
        for name, (column, meters) in SUMS.items()
    }
    estimated = sum(Decimal(row["amount"]) for row in rows if row["estimated"])
    return result | {"estimated_cost": estimated, "ledger_rows": len(rows)}


def check_exact(rows, flags, keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    expected = [(key, sums(groups[key])) for key in sorted(groups)]
    flags = ["paddock", "cost", *flags, "--by", ",".join(keys)]
    forms = [
        [json.loads(line, parse_float=Decimal) for line in run(*flags, "--json").splitlines()],
        list(csv.DictReader(io.StringIO(run(*flags, "--format", "csv")))),
    ]
    for lines in forms:
        got = [
            (
                tuple(line[key].removeprefix("'") for key in keys),
                {name: Decimal(line[name]) for name in sums([])},
            )
            for line in lines
        ]
        assert got == expected, (flags, got[:3], expected[:3])


def shown(text):
    text = str(text).replace(",", "").replace("$", "").replace("\N{MINUS SIGN}", "-")
    return Decimal(0) if text[:1] in "<>" or text in ("-", "") else Decimal(text)


def check_rounded(lines, total, exact, where):
    assert sum(map(shown, lines)) == shown(total), (where, lines, total)
    step = Decimal(1).scaleb(min(shown(total).as_tuple().exponent, -2))
    assert shown(total) == exact.quantize(step, ROUND_HALF_UP), (where, total, exact)


def check_table(rows, key):
    table = run("paddock", "cost", "--month", MONTH, "--by", key).split("\n\n")[0].splitlines()
    titles, *lines = [re.split("  +", line.strip()) for line in table[1:]]
    assert titles[1:3] == ["COST", "BILLED"], titles
    for place, name in ((1, "cost"), (2, "billed")):
        cells = [line[place] for line in lines]
        check_rounded(cells[:-1], cells[-1], sums(rows)[name], (key, name))
    assert key != "meter" or all(re.search("[1-9]", line[1]) for line in lines), table


def check_workbook(rows):
    run("paddock", "cost", "--month", MONTH, "--by", "user,label:team", "--output", "month.xlsx")
    sheets = [sheet for sheet in openpyxl.load_workbook("month.xlsx") if sheet.title[:3] == "By "]
    assert len(sheets) == 3
    for sheet, (title, name) in itertools.product(sheets, (("Cost", "cost"), ("Billed", "billed"))):
        column = next(cells[1:] for cells in zip(*sheet.values, strict=True) if cells[0] == title)
        cells = [Decimal(str(cell or 0)) for cell in column]
        check_rounded(cells[:-1], cells[-1], sums(rows)[name], (sheet.title, title))


def check_statements(rows):
    for tenant in {row["tenant"] for row in rows}:
        page = run("paddock", "cost", "--month", MONTH, "--tenant", tenant, "--format", "html")
        exact = sums([row for row in rows if row["tenant"] == tenant])
        text = html.unescape(re.sub("<[^>]*>", " ", page))
        for name in ("cost", "billed"):
            assert f"{exact[name].quantize(Decimal('0.01'), ROUND_HALF_UP):,}" in text, tenant


def check_focus(rows):
    for flags in ([], ["--by", "user"]):
        text = run("paddock", "cost", "--month", MONTH, "--format", "focus", *flags)
        lines = list(csv.DictReader(io.StringIO(text)))
        assert sum(Decimal(line["ListCost"]) for line in lines) == sums(rows)["cost"]
        assert sum(Decimal(line["BilledCost"]) for line in lines) == sums(rows)["billed"]
        for line in lines:
            price = Decimal(line["ListUnitPrice"] or 0)
            if price and price.as_tuple().exponent >= -9:
                assert price * Decimal(line["PricingQuantity"]) == Decimal(line["ListCost"]), line


def main():
    ledger = list(read_ledger())
    days = sorted({row["day"] for row in ledger})
    month = [row for row in ledger if row["month"] == MONTH]
    assert days[0][:7] < MONTH < days[-1][:7] and all(sums(month).values()), sums(month)
    dice = random.Random(5)
    groupings = [[key] for key in KEYS] + list(itertools.combinations(KEYS[:11], 2)) + [KEYS]
    for keys in groupings:
        check_exact(month, ["--month", MONTH], keys)
    for index in range(40):
        first, last = sorted(dice.choices(days, k=2)) if index else (days[0], days[-1])
        key = dice.choice(sorted(FILTERS))
        value = dice.choice(ledger)[key]
        flags = [f"--{key.replace('_', '-')}", value] if value else ["--without", key]
        rows = [row for row in ledger if first <= row["day"] <= last and row[key] == value]
        check_exact(rows, ["--from", first, "--to", last, *flags], dice.sample(KEYS, 3))
        detail = run("paddock", "cost", "--from", first, "--to", last, *flags, "--detail", "--json")
        costs = [Decimal(json.loads(line)["cost"]) for line in detail.splitlines()]
        assert sum(costs) == sums(rows)["cost"]
    for key in KEYS:
        check_table(month, key)
    check_workbook(month)
    check_statements(month)
    check_focus(month)
    print(f"{len(groupings) + 40} groupings of {len(ledger)} ledger rows add up")


main()
