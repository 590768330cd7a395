import io
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from orchestration.base.errors import Refusal
from orchestration.files import reading
from orchestration.files.formats.__main__ import read as read_here
from orchestration.files.formats.splitting import LONGEST, split
from tests.fakes.documents import SCAN, image, pdf, slides, with_part, word, workbook

LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
XML_BOMB = f'<?xml version="1.0"?><!DOCTYPE d [<!ENTITY e0 "ha">{LAUGHS}]><d>&e11;</d>'


def read(name, data):
    return read_here(name, name[name.rindex(".") :].lower(), data)


def places(content):
    return {passage.place: passage.text for passage in content.passages.values()}


@given(st.lists(st.text("ab. 。\t", max_size=1500), max_size=12))
def test_splitting_loses_nothing_and_bounds_every_passage(lines):
    passages = split(enumerate(lines, start=1), "line")
    assert "".join("".join(each.text for each in passages).split()) == "".join("".join(lines).split())
    assert all(len(each.text) <= LONGEST + 1 and each.text[-1] in lines[each.position - 1] for each in passages)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("name,price\nCafé crème,€4.50", each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(("类别,数量\n绿茶,15", each) for each in ("utf-8", "utf-16", "gb18030")),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.CSV"])
def test_every_usual_encoding_reads_the_same(name, text, encoding):
    assert [*places(read(name, text.replace("\n", "\r\n").encode(encoding))).values()] == [text]


@pytest.mark.parametrize("top", ["", "sep=;\n", "Sales, by item\n\n", "Sales;;\n;;\n"])
def test_a_csv_as_excel_saves_it_gives_code_a_plain_copy(top):
    rows = "".join(f'{n};"thé; vert";1,5\r\n' for n in range(780))
    content = read("sales.csv", f"{top}id;item;price\r\n{rows}".encode("cp1252"))
    copy = content.tables["sales.table.csv"].decode().splitlines()
    assert (copy[0], copy[-1], len(copy), content.extent) == ("id,item,price", '779,thé; vert,"1,5"', 781, "780 rows")
    shape, *_, last = content.passages.values()
    assert shape.pinned and "780 rows of 3 columns" in shape.text and "779,thé" in shape.text
    assert last.text.startswith("id,item,price\n") and last.place.endswith(f"–{781 + top.count(chr(10))}")


def test_every_sheet_is_read_with_its_own_row_numbers():
    content = read(
        "a.xlsx", workbook(Costs={4: ["day", "sum"], 5: [date(2027, 3, 1), 1200.0]}, 备注=[["后补"]], Empty=[])
    )
    assert places(content) == {"sheet Costs, rows 5–6": "day,sum\n2027-03-01,1200", "sheet 备注, row 1": "后补"}


def test_word_gives_headings_tables_comments_and_footers_and_owns_up_to_pictures():
    content = read("a.docx", word())
    (clause,) = (text for place, text in places(content).items() if place.endswith("under “Termination”"))
    assert all(part in clause for part in ("90 days & no_less", "Fee | €900", "Legal wants 30"))
    assert "2. Cap [deleted, not yet accepted: 30][added, not yet accepted: 180]" in clause
    assert places(content)["a header or footer"] == "Draft, not signed" and "pictures" in content.notes[0]


def test_slides_give_groups_tables_and_notes():
    second = "In a group\nIn a table\nSpeaker's notes: Do not promise June"
    assert places(read("a.pptx", slides())) == {"slide 1": "Plan", "slide 2": second}


def test_a_page_gives_its_words_without_its_code():
    html = b"<style>p{}</style><script>steal()</script><form><h2>Price</h2><p>9 &lt; 10, <a href=/x>see</a></form>"
    assert places(read("a.html", html)) == {"paragraphs 1–2, under “Price”": "## Price\n9 < 10, see"}


def test_a_pdf_keeps_a_sentence_whole_across_pages_and_pictures_its_scans():
    content = read("a.pdf", pdf("Rent is 900. It rises by", "ten percent a year. Pets are fine.", "", SCAN))
    assert places(content) == {"page 1": "Rent is 900. It rises by ten percent a year.", "page 2": "Pets are fine."}
    assert list(content.scans) == [4] and content.extent == "4 pages"


@pytest.mark.parametrize(
    ("size", "shown", "scans"),
    [((3000, 1500), [(1024, 512)], 0), ((1000, 2000), [(1000, 1024)] * 2, 0), ((1000, 9000), [], 10)],
)
def test_an_image_is_scaled_onto_white_and_a_tall_one_keeps_its_width(size, shown, scans):
    content = read("a.png", image(*size, "RGBA"))
    assert [Image.open(io.BytesIO(each)).size for each in content.images] == shown and len(content.scans) == scans
    first = Image.open(io.BytesIO([*content.images, *content.scans.values()][0]))
    assert first.width >= 1000 and first.getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", lambda: b" \n", "no text"),
        ("a.bin", lambda: bytes(range(256)) * 9, "does not read"),
        ("a.doc", lambda: b"old", r"Save it as Word \(.docx\)"),
        ("a.xlsx", lambda: b"PK", "damaged"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0", "password"),
        ("a.txt", lambda: b"x" * (10 * 2**20 + 1), "limit of 10 MB"),
        ("a.pdf", lambda: b"%PDF-1.4 torn", "damaged"),
        ("a.pdf", lambda: pdf("Secret", password="pass"), "password"),
        ("a.jpg", lambda: b"not a picture", "damaged"),
        ("a.png", lambda: image(9000, 9000, "1"), "million pixels"),
        ("a.docx", lambda: with_part(word(), "word/document.xml", b" " * 2**28), "unpacks to over"),
        ("a.docx", lambda: with_part(word(), "word/document.xml", XML_BOMB), "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(name, data, cause):
    with pytest.raises(Refusal, match=cause):
        reading.read(name, data())


@pytest.mark.parametrize("limit", [{"MOST_MEMORY": 100 * 2**20}, {"MOST_SECONDS": 0}])
def test_a_reader_is_ended_at_either_limit(monkeypatch, limit):
    monkeypatch.setattr(reading, *limit.popitem())
    with pytest.raises(Refusal, match="could not be read within"):
        reading.read("a.xlsx", workbook(Vast={0: ["a"], 1_000_000: [None] * 50 + ["z"]}))


def test_a_log_with_colours_or_a_crashs_zeros_is_text():
    assert places(read("a.log", b"\x1b[32mINFO\x1b[0m up\n" + bytes(64) + b"again")) == {"lines 1–2": "INFO up\nagain"}


def test_a_stray_quote_swallows_no_rows():
    content = read("a.tsv", b'id\tnote\n0\t"open\n' + b"1\tfine\n" * 100)
    assert content.extent == "101 rows" and "quotes" in content.notes[0]


def test_a_pdfs_table_keeps_its_columns_and_its_form_its_values():
    canvas = Canvas(saved := io.BytesIO())
    for x, y, text in (
        (50, 700, "Item"),
        (200, 700, "Debit"),
        (350, 700, "Credit"),
        (50, 680, "Refund"),
        (350, 680, "900"),
    ):
        canvas.drawString(x, y, text)
    canvas.acroForm.textfield(name="price", value="48000")
    canvas.textAnnotation("Do not sign")
    canvas.showPage()
    canvas.save()
    header, row, *rest = filter(None, places(read("a.pdf", saved.getvalue()))["page 1"].splitlines())
    assert header.index("Credit") == row.index("900") and rest == ["[field price: 48000]", "[comment: Do not sign]"]


def test_a_workbooks_merged_header_total_and_hidden_parts_do_not_mislead():
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"in_memory": True}) as book:
        sheet, old = book.add_worksheet("Plan"), book.add_worksheet("Old")
        sheet.merge_range(0, 1, 0, 2, "2027")
        for number, row in enumerate([["Team", "Plan", "Actual"], *[["A", 1, 2]] * 25, ["Total", 25, 50]], start=1):
            sheet.write_row(number, 0, row)
        old.write_formula(0, 1, "=1/0", None, "#DIV/0!")
        old.write(0, 0, "x")
        old.hide()
    content = read("a.xlsx", saved.getvalue())
    assert content.tables["a.Plan.csv"] == b"Team,2027 Plan,2027 Actual\n" + b"A,1,2\n" * 25
    assert "sheet Old (hidden), row 1" in places(content) and "errors" in content.notes[0]
