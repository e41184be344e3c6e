"""The lines, shading, pictures and form fields of a page, from PDFium."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ragenta.workers.io.documents.pdf.page import Piece, Rule

# Left, top, right and bottom, once the page is upright.
Box = tuple[float, float, float, float]
_THICKEST_RULE = 2.5
# More than this are a map or a chart.
_MOST_PATHS, _MOST_SEGMENTS = 5_000, 2_000


class Upright:
    """Turns PDF coordinates so that text at this angle reads from left to right, y downward."""

    def __init__(self, angle: float) -> None:
        self.angle, self.cos, self.sin = angle, math.cos(angle), math.sin(angle)

    def point(self, x: Any, y: Any) -> tuple[Any, Any]:
        return x * self.cos + y * self.sin, x * self.sin - y * self.cos

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


@dataclass
class Drawings:
    horizontal: list[Rule] = field(default_factory=list)
    vertical: list[Rule] = field(default_factory=list)
    # Whatever white text could be seen against.
    backgrounds: list[Box] = field(default_factory=list)
    picture_area: float = 0.0
    paths: int = 0

    def add_rule(self, box: Box) -> bool:
        left, top, right, bottom = box
        if bottom - top <= _THICKEST_RULE < right - left:
            self.horizontal.append(Rule((top + bottom) / 2, left, right))
        elif right - left <= _THICKEST_RULE < bottom - top:
            self.vertical.append(Rule((left + right) / 2, top, bottom))
        return min(right - left, bottom - top) <= _THICKEST_RULE


def color(getter: Any, *target: Any) -> tuple[int, ...]:
    """Red, green, blue and opacity."""
    values = [ctypes.c_uint(default) for default in (0, 0, 0, 255)]
    getter(*target, *values)
    return tuple(value.value for value in values)


def read_drawings(page: pdfium.PdfPage, upright: Upright) -> Drawings:
    found = Drawings()
    bounds = [ctypes.c_float() for _ in range(4)]
    fills, strokes = ctypes.c_int(), ctypes.c_int()
    for item, kind, outer in _objects(page.raw, None):
        raw.FPDFPageObj_GetBounds(item, *bounds)
        corners = [each.value for each in bounds]
        box = upright.box(*(outer.on_rect(*corners) if outer else corners))
        if kind != raw.FPDF_PAGEOBJ_PATH:
            found.backgrounds.append(box)
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                found.picture_area += (box[2] - box[0]) * (box[3] - box[1])
            continue
        found.paths += 1
        if found.paths > _MOST_PATHS or found.add_rule(box):
            continue
        raw.FPDFPath_GetDrawMode(item, fills, strokes)
        if fills.value and min(color(raw.FPDFPageObj_GetFillColor, item)[:3]) < 250:
            found.backgrounds.append(box)
        if strokes.value or raw.FPDFPath_CountSegments(item) > 5:
            for points in _outlines(item, outer):
                xs, ys = zip(*points, strict=True)
                is_thin = found.add_rule(upright.box(min(xs), min(ys), max(xs), max(ys)))
                if strokes.value and not is_thin:
                    for start, end in pairwise(points):
                        found.add_rule(upright.box(*start, *end))
    found.horizontal, found.vertical = _merged(found.horizontal), _merged(found.vertical)
    return found


def _matrix(item: Any, outer: pdfium.PdfMatrix | None) -> pdfium.PdfMatrix:
    values = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, values)
    matrix = pdfium.PdfMatrix.from_raw(values)
    return matrix.multiply(outer) if outer else matrix


def _objects(parent: Any, outer: pdfium.PdfMatrix | None) -> Iterator[tuple[Any, int, Any]]:
    """Everything but text, each with its kind and the matrix of the forms that it is in."""
    count, get = raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject
    if outer:
        count, get = raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject
    for position in range(count(parent)):
        item = get(parent, position)
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            yield from _objects(item, _matrix(item, outer))
        elif kind != raw.FPDF_PAGEOBJ_TEXT:
            yield item, kind, outer


def _outlines(path: Any, outer: pdfium.PdfMatrix | None) -> list[list[tuple[float, float]]]:
    """The corners of each part of a path. A path with curves gives none."""
    matrix, x, y = _matrix(path, outer), ctypes.c_float(), ctypes.c_float()
    outlines: list[list[tuple[float, float]]] = []
    for position in range(min(raw.FPDFPath_CountSegments(path), _MOST_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, position)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        outlines[-1].append(matrix.on_point(x.value, y.value))
    return outlines


def _merged(rules: list[Rule]) -> list[Rule]:
    """Borders are often drawn a cell at a time, or twice."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at <= 1.2:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    merged: list[Rule] = []
    for level in levels:
        first = len(merged)
        for rule in sorted(level, key=lambda rule: rule.start):
            if len(merged) > first and rule.start <= merged[-1].end + 1.5:
                merged[-1] = merged[-1]._replace(end=max(merged[-1].end, rule.end))
            else:
                merged.append(rule)
    return merged


def read_annotations(page: pdfium.PdfPage, upright: Upright) -> tuple[list[Piece], list[Rule]]:
    """The values of a form's fields, and the lines with which a reviewer struck text out."""
    values, strikes = [], []
    for position in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, position)
        kind = raw.FPDFAnnot_GetSubtype(note)
        is_shown = not raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if is_shown and kind == raw.FPDF_ANNOT_STRIKEOUT:
            for line in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                raw.FPDFAnnot_GetAttachmentPoints(note, line, quad := raw.FS_QUADPOINTSF())
                left, top, right, bottom = upright.box(quad.x3, quad.y3, quad.x2, quad.y2)
                strikes.append(Rule((top + bottom) / 2, left, right))
        elif is_shown and kind == raw.FPDF_ANNOT_WIDGET and (text := _value(page.formenv, note)):
            raw.FPDFAnnot_GetRect(note, rect := raw.FS_RECTF())
            left, top, right, bottom = upright.box(rect.left, rect.bottom, rect.right, rect.top)
            baseline = min((top + bottom) / 2 + 3, top + 15)
            values.append(Piece(text, left, min(right, left + 5 * len(text)), baseline, 10))
        raw.FPDFPage_CloseAnnot(note)
    return values, strikes


def _value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else None
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "[x]" if raw.FPDFAnnot_IsChecked(form, widget) else "[ ]"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [
            each for each in options if raw.FPDFAnnot_IsOptionSelected(form, widget, each)
        ]:
            return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form, widget, n) for n in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    return "" if is_secret else _text(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _text(getter: Any, *target: Any) -> str:
    buffer = (ctypes.c_ushort * (getter(*target, None, 0) // 2))()
    getter(*target, buffer, ctypes.sizeof(buffer))
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
