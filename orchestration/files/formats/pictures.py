"""Images, at a size that models take and at which their text can still be read."""

import io

from PIL import Image, ImageOps

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.formats.content import Content
from orchestration.text.language import tr

MOST_PIXELS = 50_000_000
# The longer side of an image as it is sent, and how much two parts of a tall one share, so that no line is cut.
SIDE, OVERLAP = 1024, 48
# Heights, in widths. Up to the first it is sent whole, and up to the second in two parts.
# A taller one would crowd every prompt, so a model reads it once, as it does a scan.
TALL, VERY_TALL = 1.6, 2.5


def read(name: str, data: bytes) -> Content:
    try:
        opened = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"])
        if opened.width * opened.height > MOST_PIXELS:
            raise Image.DecompressionBombError
    except Image.DecompressionBombError as error:
        raise Refusal(
            tr(
                "{name} has over {most} million pixels. Make it smaller.",
                name=name,
                most=MOST_PIXELS // 10**6,
            )
        ) from error
    image = ImageOps.exif_transpose(opened).convert("RGBA")
    tallness = image.height / image.width
    image.thumbnail((SIDE, SIDE if tallness <= TALL else 2 * SIDE - OVERLAP if tallness <= VERY_TALL else image.height))
    tops = range(0, max(image.height - OVERLAP, 1), SIDE - OVERLAP)
    parts = [as_jpeg(image.crop((0, top, image.width, min(top + SIDE, image.height)))) for top in tops[: limits.SCANS]]
    if len(parts) <= 2:
        return Content(tr("an image"), images=parts)
    notes = [tr("Only its top {scans} parts of {number} are read.", scans=limits.SCANS, number=len(tops))] * (
        len(tops) > limits.SCANS
    )
    return Content(tr("a tall image"), scans=dict(enumerate(parts, start=1)), scan_unit="part", notes=notes)


def as_jpeg(image: Image.Image) -> bytes:
    """On white, since dark lines on a transparent ground would otherwise vanish."""
    flat, encoded = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")), io.BytesIO()
    flat.convert("RGB").save(encoded, "JPEG", quality=88)
    return encoded.getvalue()
