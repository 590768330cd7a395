"""PowerPoint decks."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import pptx

from orchestration.files.formats.content import Content, Passage, numbered
from orchestration.files.formats.documents import pictures_note
from orchestration.files.formats.splitting import extent, split


def read(_: str, data: bytes) -> Content:
    deck, passages, has_pictures = pptx.Presentation(io.BytesIO(data)).slides, list[Passage](), False
    for number, slide in enumerate(deck, start=1):
        lines = list(_in_shapes(slide.shapes))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
            lines.append(f"Speaker's notes: {notes.text}")
        has_pictures |= None in lines
        lead = "(A hidden slide.)" * (slide.element.get("show") == "0")
        passages += split(((number, line.replace("\v", "\n")) for line in lines if line), "slide", lead=lead)
    return Content(extent(len(deck), "slide"), numbered(passages), notes=pictures_note(has_pictures))


def _in_shapes(shapes: Iterable[Any]) -> Iterator[str | None]:
    """None for what cannot be read, such as a picture or a diagram."""
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _in_shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from (" | ".join(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _in_chart(shape.chart)
        elif hasattr(shape, "image") or hasattr(shape, "has_chart"):
            yield None


def _in_chart(chart: Any) -> Iterator[str | None]:
    """Only one whose points have names. The others, such as scatter charts and those over dates, count as pictures."""
    title = chart.chart_title.text_frame.text if chart.has_title else ""
    for plot in chart.plots:
        if not len(plot.categories) or chart.element.xpath("//c:dateAx"):
            yield None
            continue
        for series in plot.series:
            points = ", ".join(
                f"{label}: {value}" for label, value in zip(plot.categories, series.values, strict=False)
            )
            yield f"Chart {title}, {series.name}: {points}"
