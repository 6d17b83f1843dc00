"""The least that makes a DOCX."""

import io
import zipfile

NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"


def run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def packed(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def docx(body, **others):
    kinds = {"document": "document.main", "styles": "styles"} | {name: name for name in others}
    types = "".join(f'<Override PartName="/word/{n}.xml" ContentType="{TYPE.format(k)}"/>' for n, k in kinds.items())
    contents = {"document": f"<w:body>{body}</w:body>", "styles": "", **others}
    parts = {f"word/{name}.xml": f"<w:{name} {NAMESPACE}>{content}</w:{name}>" for name, content in contents.items()}
    return packed({"[Content_Types].xml": f"<Types>{types}</Types>", **parts, "word/media/a.png": b"\x89PNG"})


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]
