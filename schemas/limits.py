"""Every limit on input. Each is far above what real files hold, and keeps a bad one cheap."""

# A line, a table row or one JSON record. It may hold a whole book.
MAX_LINE_CHARACTERS = 16_000_000
MAX_QUESTION_CHARACTERS = 20_000
MAX_ID_CHARACTERS = 1_000
MAX_CHOICES = 100
# A passage that is given with its question or claim. A corpus's documents are cut instead.
MAX_PASSAGE_CHARACTERS = 1_000_000
MAX_PASSAGES = 1_000
MAX_NESTING = 50
# Up to this size, a file of rows may be in any encoding that we read. A larger one is streamed.
MAX_DECODED_BYTES = 4_000_000

# A packed file may always grow to the first size, and beyond it by the ratio. Text packs about 4:1.
FREE_UNPACKED_BYTES = 5_000_000
MAX_UNPACKED_RATIO = 500
# Parquet stores a repeated value once, and every question may bring the same passages.
FREE_PARQUET_BYTES = 250_000_000
# Unlike the other kinds of file, a workbook's text is held in memory all at once.
MAX_WORKBOOK_BYTES = 250_000_000

MAX_DOCUMENT_BYTES = 256 * 2**20
# Markup that is parsed whole, such as a Word file's XML: this much, and the file's size beyond it.
FREE_MARKUP_BYTES = 12_000_000
# The tags in one part of it, beyond one for every 30 bytes of the file.
FREE_MARKUP_TAGS = 300_000
# Text that is parsed as a stream, such as an e-book's: that much, and this many times the file.
MAX_STREAMED_RATIO = 5
# Cells that a table does not hold, but that its merged cells and short rows call for.
MAX_TABLE_PADDING = 10_000_000
