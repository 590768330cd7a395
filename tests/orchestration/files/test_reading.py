import io

import pytest
from matplotlib.figure import Figure
from PIL import Image
from pypdf import PdfWriter

from orchestration.base.errors import Refusal
from orchestration.files.reading import read


def pdf(text, password=None):
    figure, drawn, final = Figure(), io.BytesIO(), io.BytesIO()
    figure.text(0.1, 0.5, text)
    figure.savefig(drawn, format="pdf")
    writer = PdfWriter(clone_from=drawn)
    writer.add_blank_page()
    if password:
        writer.encrypt(password)
    writer.write(final)
    return final.getvalue()


def test_a_csv_as_a_spreadsheet_saves_it():
    assert read("a.CSV", "\ufeff类别;数\r\n茶;1,5\r\n".encode()).text == "类别;数\n茶;1,5\n"


def test_what_is_left_out_is_said():
    content = read("a.pdf", pdf("Rent is 900"))
    assert "Rent is 900" in content.text and content.note == "No text was found on page 2."
    content = read("a.md", b"x" * 20_001)
    assert "20,000 of its 20,001" in content.note and "1 more characters are not shown" in content.text


def test_an_image_is_scaled_down_onto_white():
    Image.new("RGBA", (3000, 1500)).save(encoded := io.BytesIO(), "PNG")
    image = Image.open(io.BytesIO(read("a.png", encoded.getvalue()).image))
    assert (image.size, image.getpixel((0, 0))) == ((1024, 512), (255, 255, 255))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", lambda: "café".encode("cp1252"), "CSV UTF-8"),
        ("a.txt", lambda: "text".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", lambda: b" \n", "no text"),
        ("a.xlsx", lambda: b"PK", "Save it as CSV"),
        ("a.txt", lambda: b"x" * (10 * 2**20 + 1), "limit of 10 MB"),
        ("a.pdf", lambda: b"%PDF-1.4 torn", "damaged"),
        ("a.pdf", lambda: pdf(""), "scan"),
        ("a.pdf", lambda: pdf("Secret", "pass"), "password"),
        ("a.jpg", lambda: b"not a picture", "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(name, data, cause):
    with pytest.raises(Refusal, match=cause):
        read(name, data())
