"""What is read of a DOCX."""

import io

import pytest

from tests.support.documents import docx, paragraph, run
from workflows.runs.files import docx_text
from workflows.runs.files.reading import Unreadable

DELETED = "<w:del><w:r><w:delText>100</w:delText></w:r></w:del>"
IMAGE = '<w:r><w:drawing><a:blip r:embed="none"/></w:drawing></w:r>'
BOX = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"


def read(body, **parts):
    return docx_text.read(io.BytesIO(docx(body, **parts)), 1000).cut(1000)


def tag(name, *content):
    return f"<{name}>{''.join(content)}</{name.split()[0]}>"


def cell(text="", properties=""):
    return tag("w:tc", tag("w:tcPr", properties), paragraph(text))


def control(content, properties=""):
    return tag("w:sdt", tag("w:sdtPr", properties), tag("w:sdtContent", content))


def field(instruction, result="", data=""):
    begin = tag('w:fldChar w:fldCharType="begin"', tag("w:ffData", data))
    code = tag("w:r", begin, tag("w:instrText", instruction))
    separate, end = (f'<w:r><w:fldChar w:fldCharType="{at}"/></w:r>' for at in ("separate", "end"))
    return code + separate + run(result) + end


def setting(name, value):
    return f'<w:{name} w:val="{value}"/>'


DROPDOWN = setting("result", 1) + setting("listEntry", "Yes") + setting("listEntry", "No")
TICKED = tag("w14:checkbox", '<w14:checked w14:val="1"/>')
INLINE = {
    "insertion": (DELETED + tag("w:ins", run("900")), "900"),
    "insertion deleted again": (tag("w:ins", DELETED), ""),
    "move": (tag("w:moveFrom", run("old")) + tag("w:moveTo", run("new")), "new"),
    "control": (control(run("900")), "900"),
    "placeholder": (control(run("Sum"), "<w:showingPlcHdr/>"), "[not filled in: Sum]"),
    "checkbox control": (control(run("x"), TICKED), "☒"),
    "simple field": (tag('w:fldSimple w:instr="REF sum"', run("900")), "900"),
    "complex field": (field("MERGEFIELD sum", "900"), "900"),
    "form checkbox": (field("FORMCHECKBOX", data=tag("w:checkBox", setting("default", 0))), "☐"),
    "form dropdown": (field("FORMDROPDOWN", data=tag("w:ddList", DROPDOWN)), "No"),
    "smart tag": (tag("w:smartTag", "<w:smartTagPr/>", run("900")), "900"),
    "direction": (tag("w:dir", run("900")), "900"),
    "link": (tag('w:hyperlink r:id="link"', run("it")), "it <https://example.com/terms>"),
    "struck out": (run("1", "<w:strike/>") + run("0", "<w:strike/>"), "[struck out: 10]"),
    "not struck out": (run("1", setting("strike", "false")), "1"),
    "hidden": (run("not", "<w:vanish/>"), "[hidden: not]"),
    "power": (run("10") + run("2", setting("vertAlign", "superscript")), "10^2"),
    "breaks": ("<w:r><w:cr/><w:ptab/></w:r>", "\n\t"),
    "ruby": (tag("w:ruby", tag("w:rt", run("か")), tag("w:rubyBase", run("日"))), "(か)日"),
}


@pytest.mark.parametrize(("markup", "text"), INLINE.values(), ids=INLINE)
def test_a_sentence_is_read_whole(markup, text):
    reading = read(paragraph("Pay ", markup, " EUR"))

    assert (reading.text, reading.unread) == (f"Pay {text} EUR", [])


def test_a_deleted_paragraph_end_joins_two_paragraphs():
    joined = paragraph("It is ", DELETED, properties=tag("w:rPr", "<w:del/>"))

    assert read(joined + paragraph("late") + joined).text == "It is late\nIt is "


@pytest.mark.parametrize(
    "markup",
    [
        tag("w:drawing", BOX),
        tag("w:pict", tag("v:oval", tag("v:textbox", BOX))),
        tag("w:pict", '<v:textpath string="Boxed"/>'),
        tag("mc:AlternateContent", tag("mc:Choice", tag("w:drawing", BOX))),
        tag(
            "mc:AlternateContent",
            tag("mc:Choice", tag("w:drawing", BOX)),
            tag("mc:Fallback", tag("w:pict", BOX)),
        ),
    ],
    ids=["drawing", "oval", "watermark", "no fallback", "both"],
)
def test_a_text_box_is_read_once_after_its_paragraph(markup):
    assert read(paragraph("One ", tag("w:r", markup), "two")).text == "One two\nBoxed"


def test_every_cell_stays_in_its_column():
    rows = [
        cell("Wide", setting("gridSpan", 2)) + cell("Tall", setting("vMerge", "restart")),
        cell() + control(cell("9\t0")) + cell("", "<w:vMerge/>"),
        tag("w:trPr", "<w:del/>") + cell("Gone") * 3,
        "<w:tblPrEx/>" + tag("w:trPr", setting("gridBefore", 2)) + tag("w:tc", paragraph("a") * 2),
    ]

    reading = read(tag("w:tbl", *(tag("w:tr", row) for row in rows)))

    assert (reading.text, reading.unread) == ("Wide\t\tTall\n\t9 0\t\n\t\ta ¶ a", [])


def test_cell_edges_that_almost_meet_make_no_column():
    grid = tag("w:tblGrid", *(f'<w:gridCol w:w="{width}"/>' for width in (3000, 1, 3000)))
    double = setting("gridSpan", 2)
    rows = cell("Debit") + cell("Credit", double), cell("", double) + cell("900")

    table = tag("w:tbl", grid, *(tag("w:tr", row) for row in rows))

    assert read(table).text == "Debit\tCredit\n\t900"


def test_only_notes_that_are_still_referred_to_are_read():
    notes = "".join(tag(f'w:endnote w:id="{n}"', paragraph(f"Note {n}")) for n in (7, 8))
    gone, kept = (f'<w:r><w:endnoteReference w:id="{n}"/></w:r>' for n in (7, 8))

    reading = read(paragraph("Net", tag("w:del", gone), kept), endnotes=notes)

    assert reading.text == "Net[endnote 1]\n[endnote 1] Note 8"


@pytest.mark.parametrize(("switch", "label"), [("<w:titlePg/>", "first page"), ("", "hidden")])
def test_a_header_says_where_it_shows(switch, label):
    section = tag("w:sectPr", '<w:headerReference w:type="first" r:id="hdr"/>', switch)

    reading = read(paragraph("Body", properties=section) + section, hdr=paragraph("Draft"))

    assert reading.text == f"[{label} header] Draft\nBody"


def test_clauses_have_the_numbers_that_word_shows():
    def level(depth, style, text):
        settings = setting("start", 1), setting("numFmt", style), setting("lvlText", text)
        return tag(f'w:lvl w:ilvl="{depth}"', *settings)

    def member(list_id, depth):
        return tag("w:numPr", setting("ilvl", depth), setting("numId", list_id))

    levels = level(0, "upperRoman", "%1."), level(1, "lowerLetter", "%1.%2)")
    restart = tag('w:lvlOverride w:ilvl="0"', setting("startOverride", 9))
    numbering = tag('w:abstractNum w:abstractNumId="0"', *levels)
    numbering += tag('w:num w:numId="1"', setting("abstractNumId", 0))
    numbering += tag('w:num w:numId="2"', setting("abstractNumId", 0), restart)
    styles = tag('w:style w:styleId="Clause"', tag("w:pPr", member(1, 0)))
    items = setting("pStyle", "Clause"), member(1, 1), member(1, 0), member(1, 1), member(2, 0)
    body = "".join(paragraph("x", properties=item) for item in (*items, member(2, 0), member(0, 0)))

    lines = read(body, numbering=numbering, styles=styles).text.split("\n")

    assert lines == ["I. x", "I.a) x", "II. x", "II.a) x", "IX. x", "X. x", "x"]


@pytest.mark.parametrize(
    ("markup", "what"),
    [
        (IMAGE, "an image"),
        (tag("w:drawing", "<c:chart/>"), "a chart"),
        (tag("m:oMath", tag("m:t", "1")), "an equation"),
        ("<w:altChunk/>", "an embedded document"),
        ('<w:fldSimple w:instr="DATE"/>', "a field with no stored result"),
        (tag("w:novelty", run("900")), "w:novelty"),
        ('<w:sym w:font="Own" w:char="F041"/>', "char F041 in font Own"),
    ],
)
def test_what_is_not_read_is_named(markup, what):
    reading = read(paragraph("See ", markup, markup))

    assert reading.unread == [what]
    assert f"[not read: {what}]" in reading.text


def test_a_long_document_is_read_only_as_far_as_is_wanted():
    file = io.BytesIO(docx(paragraph("Clause") * 10_000))

    assert docx_text.read(file, 13).text == "Clause\nClause\nClause"


def test_a_document_of_pictures_fails():
    with pytest.raises(Unreadable, match="contains no text"):
        read(paragraph(IMAGE))


def test_an_encrypted_document_fails():
    with pytest.raises(Unreadable, match="needs a password"):
        docx_text.read(io.BytesIO(bytes.fromhex("d0cf11e0a1b11ae1")), 1)
