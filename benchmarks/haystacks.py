"""Long files to plant a fact in. The filler shares the questions' vocabulary, and the other facts are in it too."""

import ast
import csv
import io
import sysconfig
import textwrap
from functools import cache
from html import escape
from importlib.metadata import distributions
from pathlib import Path

import docx
import xlsxwriter
from reportlab.pdfgen.canvas import Canvas

PAGE_LINES, LINE_WIDTH = 50, 95


def _choices(text):
    return [each.strip() for each in text.split(",")]


WHO = _choices(
    "The Vendor, The Client, Each party, The account manager, A team lead, Every employee, The platform team, "
    "The finance department, The data owner, A contractor, The security officer, The support desk, The office manager"
)
DOES = _choices(
    "shall review, may request, will document, must approve, shall retain, may update, will report on, should discuss, "
    "shall not delay, will archive, may delegate, must record, can cancel, will test, shall pay for, may recover"
)
WHAT = _choices(
    "the service schedule, customer data, the annual budget, the release notes, any notice of change, travel plans, "
    "the cost estimate, training material, the risk register, the database inventory, each invoice, "
    "the product roadmap, the legal summary, server capacity, leave requests, the email templates, "
    "third party reports, the upgrade plan, office equipment, the source code, the list of competitors, "
    "project records, the test environment, usage limits"
)
WHEN = _choices(
    "within thirty days, before each quarter ends, when the company asks, during working hours, at no extra cost, "
    "in writing, as early as is practical, once a year, if the deal requires it, for as long as the term runs, "
    "with the manager's consent, at the next team meeting, where people are affected, unless agreed otherwise"
)
EVENTS = _choices(
    "INFO GET /api/orders/{n} 200 {m}ms, INFO POST /api/checkout 201 {m}ms, INFO user {n} signed in, "
    "DEBUG cache hit for key cart:{n}, INFO invoice {n} sent to customer, INFO email {n} queued, "
    "DEBUG database pool has {m} idle connections, INFO disk usage at {m} GB, INFO server heartbeat ok, "
    "WARN slow query took {m}ms, WARN retrying upstream call {n}, ERROR GET /api/orders/{n} 404 not found, "
    "INFO schema version {m} is current, INFO application metrics flushed, DEBUG credentials refreshed for job {n}, "
    "INFO data export {n} complete, ERROR user {n} gave a wrong password, INFO memory in use {m} MB, "
    "INFO certificate check passed, INFO build {n} deployed, WARN client closed the connection after {m}ms"
)
NOTES = _choices(
    ",,,,,,,, Left with a neighbour, Customer asked for an invoice copy, Gift wrap, Discount code applied, "
    "Paid by card, Delivered a day late, Item returned unopened, Address corrected, Shipped in two parts, "
    "Customer data updated"
)


@cache
def licences():
    """Real legal prose: the licences of the installed packages."""
    files = (file for each in distributions() for file in each.files or () if "licen" in file.name.lower())
    texts = (file.read_text(encoding="utf-8") for file in files if file.suffix in ("", ".txt", ".md"))
    return _paragraphs(texts)


@cache
def manuals():
    """Real technical prose: the docstrings of Python's library."""
    trees = (ast.parse(file.read_bytes()) for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    kinds = ast.Module | ast.ClassDef | ast.FunctionDef
    return _paragraphs(ast.get_docstring(n) or "" for tree in trees for n in ast.walk(tree) if isinstance(n, kinds))


def _paragraphs(texts):
    found = {" ".join(paragraph.split()) for text in texts for paragraph in text.split("\n\n")}
    return sorted(each for each in found if 120 < len(each) < 900 and each.isascii() and each.isprintable())


def _clause(chance):
    return " ".join(map(chance.choice, (WHO, DOES, WHAT, WHEN))) + "."


def _prose(chance, facts, characters, real):
    """Each fact stands in the middle of a paragraph."""
    paragraphs, size = [], 0
    while size < characters:
        own = chance.random() < 0.5
        paragraphs.append(" ".join(_clause(chance) for _ in range(4)) if own else chance.choice(real))
        size += len(paragraphs[-1])
    for fact in facts:
        paragraphs.insert(chance.randrange(len(paragraphs)), f"{_clause(chance)} {fact} {_clause(chance)}")
    return paragraphs


def contract(chance, facts, share):
    pages = round(200 * share)
    paragraphs = _prose(chance, facts, pages * PAGE_LINES * LINE_WIDTH * 0.68, licences())
    lines = [line for each in paragraphs for line in (*textwrap.wrap(each, LINE_WIDTH), "")]
    canvas, a_page = Canvas(saved := io.BytesIO()), -(-len(lines) // pages)
    for start in range(0, len(lines), a_page):
        text = canvas.beginText(50, 800)
        text.setFont("Helvetica", 10)
        text.textLines(lines[start : start + a_page])
        canvas.drawText(text)
        canvas.drawString(280, 30, f"Page {start // a_page + 1}")
        canvas.showPage()
    canvas.save()
    return "contract.pdf", saved.getvalue()


def handbook(chance, facts, share):
    document = docx.Document()
    for number, paragraph in enumerate(_prose(chance, facts, 600_000 * share, [*licences(), *manuals()])):
        if number % 12 == 0:
            document.add_heading(f"Section {number // 12 + 1}")
        document.add_paragraph(paragraph)
    document.save(saved := io.BytesIO())
    return "handbook.docx", saved.getvalue()


def wiki(chance, facts, share):
    paragraphs = _prose(chance, facts, 9_800_000 * share, manuals())
    return "wiki.html", "".join(f"<p>{escape(each, quote=False)}</p>\n" for each in paragraphs).encode()


def log(chance, facts, share):
    def event():
        if chance.random() < 0.001:  # Lines that come only once, and mean nothing.
            return f"NOTICE {' '.join(chance.choice(manuals()).split()[:10])}"
        return chance.choice(EVENTS).format(n=chance.randrange(10**6), m=chance.randrange(900))

    lines = [event() for _ in range(round(165_000 * share))]
    for fact in facts:
        lines.insert(chance.randrange(len(lines)), fact)
    stamped = (
        f"2027-01-02T{n // 7200:02}:{n // 120 % 60:02}:{n // 2 % 60:02}Z {line}\n" for n, line in enumerate(lines)
    )
    return "service.log", "".join(stamped).encode()


def table(chance, facts, share):
    notes = [_clause(chance) if chance.random() < 0.01 else chance.choice(NOTES) for _ in range(round(190_000 * share))]
    for fact in facts:
        notes.insert(chance.randrange(len(notes)), fact)
    rows = [["order", "date", "region", "amount", "note"]]
    for number, note in enumerate(notes):
        day, region = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}", chance.choice(["North", "South"])
        rows.append([100_000 + number, day, region, chance.randrange(90_000) / 100, note])
    if share > 0.5:
        csv.writer(text := io.StringIO()).writerows(rows)
        return "orders.csv", text.getvalue().encode("cp1252")
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Orders")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return "orders.xlsx", saved.getvalue()


MAKERS = {each.__name__: each for each in (contract, handbook, log, table, wiki)}
