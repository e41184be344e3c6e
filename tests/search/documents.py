"""Makes PDF and Word files, and reads files into chunks."""

import io
import re

from ragenta.tasks.indexing.chunking import Chunker
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.corpus.sources import Source


def count_tokens(texts):
    """Words and signs, which is close to what a real tokenizer counts."""
    return [len(re.findall(r"\w+|\S", text)) for text in texts]


def cut(name, data, budget=500):
    content = data.encode() if isinstance(data, str) else data
    return Chunker(count_tokens, budget).cut(Source(name, name, content))


def text_of(name, data):
    """All that is indexed of a file that can be read whole."""
    result = cut(name, data)
    assert result.problem is None
    return "\n\n".join(chunk.text for chunk in result.chunks)


def chunks_in(path):
    """Each chunk of a corpus, after its document's id and title."""
    for source in Corpus(str(path)).sources():
        result = Chunker(count_tokens, 500).cut(source)
        yield from ((source.doc_id, result.title, chunk) for chunk in result.chunks)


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


def word(*pages):
    """With the marks that Word leaves where it began a page."""
    import docx
    from docx.oxml import OxmlElement

    document = docx.Document()
    for number, page in enumerate(pages):
        run = document.add_paragraph().add_run(page)
        if number:
            run.element.insert(0, OxmlElement("w:lastRenderedPageBreak"))
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()
