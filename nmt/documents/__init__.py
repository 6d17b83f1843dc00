"""Files as segments to translate, and back: `read` gives a `Document`. One module a format; none knows a model."""

from nmt.documents.document import Document
from nmt.documents.formats import FORMATS, format_of, read

__all__ = ["FORMATS", "Document", "format_of", "read"]
