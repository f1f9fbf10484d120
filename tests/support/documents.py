"""Small PDF and DOCX files, built from their markup."""

import io
import zipfile

import pypdf

_OFFICE = "http://schemas.openxmlformats.org"
_RELATIONSHIP = f"{_OFFICE}/officeDocument/2006/relationships"
_NAMESPACES = (
    f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main" xmlns:r="{_RELATIONSHIP}" '
    f'xmlns:a="{_OFFICE}/drawingml/2006/main" xmlns:c="{_OFFICE}/drawingml/2006/chart" '
    f'xmlns:m="{_OFFICE}/officeDocument/2006/math" xmlns:v="urn:schemas-microsoft-com:vml" '
    f'xmlns:mc="{_OFFICE}/markup-compatibility/2006" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
)


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*content, properties=""):
    inner = "".join(piece if piece.startswith("<") else run(piece) for piece in content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{inner}</w:p>"


def docx(body, **parts):
    """Each part's name is also its relationship's id and type. The id `link` is a web address."""

    def relationships(*links):
        entries = "".join(
            f'<Relationship Id="{kind}" Type="{_RELATIONSHIP}/{kind}" Target="{target}"/>'
            for kind, target in links
        )
        namespace = f"{_OFFICE}/package/2006/relationships"
        return f'<Relationships xmlns="{namespace}">{entries}</Relationships>'

    file = io.BytesIO()
    links = [("link", "https://example.com/terms"), *((name, f"{name}.xml") for name in parts)]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relationships(("officeDocument", "word/document.xml")))
        archive.writestr("word/_rels/document.xml.rels", relationships(*links))
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {_NAMESPACES}>{xml}</w:{name}>")
    return file.getvalue()


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def pdf(*pages, page_entries="", catalog="", objects=(), password=None):
    """A page is words, or drawing operators that end in a newline. `objects` count from 3."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    resources = f"/Resources<</Font<</F {font}>>/XObject<</X 3 0 R>>>>"
    bodies, kids = [*objects], ""
    for page in pages:
        content = page if page.endswith("\n") else at(50, 700, page)
        bodies.append(stream(content))
        number = len(bodies) + 2
        entries = f"/MediaBox[0 0 600 800]/Contents {number} 0 R{resources}{page_entries}"
        bodies.append(f"<</Type/Page/Parent 2 0 R{entries}>>")
        kids += f"{number + 1} 0 R "
    tree = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    bodies = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", tree, *bodies]
    text, table = "%PDF-1.7\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Root 1 0 R/Size {len(bodies) + 1}>>\nstartxref\n{len(text)}\n%%EOF\n"
    content = (text + table + trailer).encode("latin-1")
    if password is None:
        return content
    writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(content)), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(file)
    return file.getvalue()


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"
