"""Files as office programs save them."""

import io
import zipfile

import docx
import pptx
import xlsxwriter
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

SCAN = object()


def pdf(*pages, password=None):
    canvas = Canvas(saved := io.BytesIO(), encrypt=password)
    for page in pages:
        if page is SCAN:
            canvas.drawImage(ImageReader(Image.effect_noise((60, 80), 50)), 0, 0, 590, 840)
        for number, line in enumerate([] if page is SCAN else page.splitlines()):
            canvas.drawString(30, 800 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def word():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Draft, not signed"
    document.add_paragraph("Preamble")
    document.add_paragraph("Fees", "List Number")
    document.add_heading("Termination")
    changed = document.add_paragraph("Cap ", "List Number")._p
    for tag, inner, text in (("del", "delText", "30"), ("ins", "t", "180")):
        changed.append(parse_xml(f"<w:{tag} {nsdecls('w')}><w:r><w:{inner}>{text}</w:{inner}></w:r></w:{tag}>"))
    clause = document.add_paragraph("Notice is 90 days & no_less.")
    document.add_comment(clause.runs, "Legal wants 30.")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Fee", "€900"), strict=True):
        cell.text = text
    document.add_picture(io.BytesIO(image(9, 9)))
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def slides():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Plan"
    second = deck.slides.add_slide(deck.slide_layouts[6])
    second.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
    second.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "In a table"
    second.notes_slide.notes_text_frame.text = "Do not promise June"
    deck.save(saved := io.BytesIO())
    return saved.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"in_memory": True, "default_date_format": "d/m/yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return saved.getvalue()


def image(width, height, mode="RGB"):
    Image.new(mode, (width, height)).save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


def with_part(archive, name, content):
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w", 8) as new:
        for part in old.namelist():
            new.writestr(part, content if part == name else old.read(part))
    return saved.getvalue()


def long_text(fact, at=700, lines=900):
    """Far too long to be given whole."""
    filler = (
        f"Clause {chr(97 + n % 26)}{chr(97 + n // 26 % 26)}x sets out an ordinary duty of each side."
        for n in range(lines)
    )
    return "\n".join(fact if number == at else line for number, line in enumerate(filler, start=1)).encode()
