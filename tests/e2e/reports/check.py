"""Reads cost reports as their users' tools do. Usage: check.py FUNCTION [FILE...]"""

import csv
import json
import sys
from collections.abc import Iterator
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import openpyxl  # type: ignore[import-untyped]

FORMULAS = ["=SUM(A1)", " @SUM(A1)", "-1+1", "\uff1d1+1"]
LABELS = [
    *FORMULAS,
    "<script>document.body.remove()</script>",
    '<img src=x onerror="document.body.remove()">',
    'a, "b"\nc',
    "研究 отдел قسم 🙂",
    "_x0041_",
    "<r><t>raw</t></r>",
    "bell\a\uffff",
    "007",
]
MANDATORY = """BilledCost EffectiveCost ListCost ContractedCost BillingAccountId BillingAccountName
BillingCurrency BillingPeriodStart BillingPeriodEnd ChargePeriodStart ChargePeriodEnd ChargeCategory
ChargeDescription InvoiceIssuerName ProviderName PublisherName PricingQuantity PricingUnit
ServiceCategory ServiceName"""


def same(found: object, expected: object) -> None:
    assert found == expected, f"{found!r} is not {expected!r}"


def exact(key: str) -> Decimal:
    """The sum over total.json, which is the output of `paddock cost --json`."""
    lines = Path("total.json").read_text().splitlines()
    return sum((Decimal(json.loads(line)[key]) for line in lines), Decimal(0))


def rounded(key: str) -> Decimal:
    return exact(key).quantize(Decimal("0.01"), ROUND_HALF_UP)


def shown(text: str) -> Decimal:
    return Decimal(0 if text[0] in "<>" else text.replace(",", ""))


def read_csv(path: str) -> list[dict[str, str]]:
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def jobs() -> None:
    for label in LABELS:
        print(json.dumps({"command": ["true"], "labels": {"team": label}, "user": "ann"}))


def check_csv(path: str, converted: str) -> None:
    guarded = {"'" + label if label in FORMULAS else label for label in LABELS}
    rows = read_csv(path)
    same({row["label:team"] for row in rows}, guarded | {""})
    same(sum(Decimal(row["cost"]) for row in rows), exact("cost"))
    cells = [cell for row in openpyxl.load_workbook(converted).active for cell in row]
    same([cell.value for cell in cells if cell.data_type == "f"], [])


def check_xlsx(path: str, team_sheet: str) -> None:
    same({row["label:team"] for row in read_csv(team_sheet)}, {*LABELS, "(none)", "", "Total"})
    book = openpyxl.load_workbook(path)
    same(book.sheetnames, ["Summary", "By tenant", "By model", "By label team", "Detail"])
    same([c for sheet in book for row in sheet for c in row if c.data_type == "f"], [])
    tall = [c for sheet in book for row in sheet for c in row if "\n" in str(c.value)]
    same({c.parent.row_dimensions[c.row].height for c in tall}, {32})

    def columns(name: str) -> dict[str, list[Any]]:
        same(book[name].freeze_panes[1:], "2")
        return {c[0].value: [x.value for x in c[1:]] for c in book[name].iter_cols()}

    for name in book.sheetnames[1:-1]:
        for key in ("cost", "billed"):
            *lines, _, total = columns(name)[key.title()]
            same([sum(Decimal(str(x)) for x in lines), Decimal(str(total))], [rounded(key)] * 2)
    detail = columns("Detail")
    same(sum(Decimal(repr(x)) for x in detail["Cost"]), exact("cost"))
    same({type(x) for x in detail["Day (UTC)"] + detail["Time (UTC)"]}, {datetime})


class Document(HTMLParser):
    """Each element as its tag, its classes, and the text with which it starts."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.elements: list[list[str]] = []
        self.fresh = False
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        same({name for name, _ in attrs} & {"src", "href", "onerror"}, set())
        self.elements.append([tag, dict(attrs).get("class") or "", ""])
        self.fresh = True

    def handle_endtag(self, _tag: str) -> None:
        self.fresh = False

    def handle_data(self, data: str) -> None:
        if self.fresh:
            self.elements[-1][2] += data

    def tables(self, key: str) -> Iterator[list[Decimal]]:
        """The lines of each table, and then its total."""
        amounts, row = [], ""
        for tag, classes, text in self.elements:
            row = classes if tag == "tr" else row
            if classes == f"n {key}" and row != "section":
                amounts.append(shown(text))
                if row == "total":
                    yield amounts
                    amounts = []


def check_html(path: str) -> None:
    document = Document(path)
    texts = {text for tag, _, text in document.elements if tag == "bdi"}
    same({label.replace("\a", "\ufffd") for label in LABELS} - texts, set())
    same({tag for tag, _, _ in document.elements} & {"script", "img", "rect"}, {"rect"})
    for key in ("cost", "billed"):
        same([(sum(t[:-1]), t[-1]) for t in document.tables(key)], [(rounded(key),) * 2] * 2)
    same([t for _, c, t in document.elements if c == "headline"], [f"${rounded('billed'):,}"])


def check_focus(path: str) -> None:
    rows = read_csv(path)
    for row in rows:
        same([name for name in MANDATORY.split() if not row[name]], [])
        same(row["ChargeClass"], "")
        product = Decimal(row["ListUnitPrice"]) * Decimal(row["PricingQuantity"])
        assert abs(product - Decimal(row["ListCost"])) <= Decimal("1e-12"), row
    same(sum(Decimal(row["ListCost"]) for row in rows), exact("cost"))
    same(sum(Decimal(row["BilledCost"]) for row in rows), exact("billed"))
    same({json.loads(row["Tags"]).get("team") for row in rows}, {*LABELS, None})


def check_table(path: str) -> None:
    _, titles, *lines = Path(path).read_text().split("\n\n")[0].splitlines()
    for key in ("cost", "billed"):
        end = titles.index(key.upper()) + len(key)
        *amounts, total = (shown(line[:end].split()[-1]) for line in lines)
        same([sum(amounts), total], [rounded(key)] * 2)


globals()[sys.argv[1]](*sys.argv[2:])
