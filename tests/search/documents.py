"""Makes PDF and Word files."""

import io


def pdf(*pages, title=None, password=None):
    """A page that is None holds only an image, as a scan does."""
    from PIL import Image
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    stream = io.BytesIO()
    canvas = Canvas(stream, encrypt=password)
    if title:
        canvas.setTitle(title)
    for page in pages:
        if page is None:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0)
        for number, line in enumerate((page or "").splitlines()):
            canvas.drawString(72, 720 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def word(*pages, table=()):
    """With the marks that Word leaves where it began a page."""
    import docx
    from docx.oxml import OxmlElement

    document = docx.Document()
    for number, page in enumerate(pages):
        run = document.add_paragraph().add_run(page)
        if number:
            run.element.insert(0, OxmlElement("w:lastRenderedPageBreak"))
    if table:
        cells = document.add_table(1, len(table)).rows[0].cells
        for cell, text in zip(cells, table, strict=True):
            cell.text = text
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()
