"""What is read of a PDF."""

import io

import pytest

from tests.support.documents import at, pdf, stream
from workflows.runs.files import pdf_layout, pdf_text
from workflows.runs.files.reading import Unreadable

IMAGE = "q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x\nEI Q\n"
WIDGET = "/Subtype/Widget/Rect[100 695 200 710]/T(sum)"


def read(*pages, **options):
    return pdf_text.read(io.BytesIO(pdf(*pages, **options)), 1000).cut(1000)


def words(*pages, **options):
    return " ".join(read(*pages, **options).text.split())


@pytest.mark.parametrize("size", [6, 10, 14])
def test_an_amount_stays_under_its_heading_on_a_later_page(size):
    def row(y, *cells):
        return "".join(at(x, y, text, size) for x, text in zip((50, 400, 470), cells, strict=True))

    details = "till illicit lilies tilt it " * (32 // size)
    later = row(700, details, "900.00", "") + row(680, "Refund", "", "900.00")

    heading, _, debit, credit = read(row(700, "Item", "Debit", "Credit"), later).text.split("\n")

    assert abs(debit.index("900.00") - heading.index("Debit")) <= 1
    assert abs(credit.index("900.00") - heading.index("Credit")) <= 1


def test_a_rule_separates_cells_however_close_their_text_is():
    rules = "".join(f"{x} 690 m {x} 715 l S\n" for x in (62, 90, 120))

    assert words(at(50, 700, "12") + at(63, 700, "34") + rules) == "12 | 34 | |"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (at(72, 700, "900") + at(50, 700, "Pay"), "Pay 900"),
        (at(50, 700, "Pay 900") + at(50.3, 700, "Pay 900"), "Pay 900"),
        ("BT /F 10 Tf [(P) 20 (ay) -280 (1100)] TJ ET\n", "Pay 1100"),
        ("BT /F 10 Tf (10) Tj 4 Ts /F 6 Tf (2) Tj ET\n", "10^2"),
        (at(50, 700, "100900") + "50 703 m 66.6 703 l S\n", "[struck out: 100]900"),
        (at(50, 700, "900") + "50 699 m 66.6 699 l S 0 703 m 600 703 l S\n", "900"),
        (at(50, 700, "Pay") + "0 1 -1 0 300 0 cm " + at(50, 50, "not valid"), "Pay not valid"),
        (at(50, 700, "Pay") + ".7 .7 -.7 .7 0 0 cm " + at(300, 0, "VOID"), "Pay VOID"),
    ],
    ids=["order", "bold", "kerning", "power", "struck", "underlined", "sideways", "watermark"],
)
def test_text_is_read_as_it_looks(page, text):
    assert words(page) == text


def test_hebrew_is_read_from_the_right_and_its_numbers_from_the_left():
    drawn = "1,250 " + "תשלום"[::-1]
    glyphs = [pdf_layout.Span(char, 5 * n, 5 * n + 5, 0, 10) for n, char in enumerate(drawn)]

    assert pdf_layout.rendered([pdf_layout.lines_of(glyphs, [])]) == ["תשלום 1,250"]


def test_rotated_pages_nested_content_and_an_owner_password_hide_nothing():
    form = stream(at(50, 600, "Nested"), "/Subtype/Form/BBox[0 0 600 800]")

    assert words("Pay 900", page_entries="/Rotate 90") == "Pay 900"
    assert words("/X Do\n" + at(50, 700, "Top"), objects=[form]) == "Top Nested"
    assert words("Pay 900", password="") == "Pay 900"


@pytest.mark.parametrize(
    ("entries", "text"),
    [
        ("/FT/Tx/V(900)", "[sum: 900]"),
        ("/FT/Tx/V<FEFF9577>", "[sum: 長]"),
        ("/FT/Tx/V(a\\rb)", "[sum: a ¶ b]"),
        ("/FT/Tx", "[sum: ]"),
        ("/FT/Tx/V(900)/F 2", "[hidden field sum: 900]"),
        ("/FT/Ch/V[(1)(x)]/Opt[[(1)(EUR)](x)]", "[sum: EUR, x]"),
        ("/FT/Btn/V/Yes/AP<</N<</Yes 1/Off 1>>>>", "[sum: ☒]"),
        ("/Parent<</FT/Btn/V/No>>/AS/Off/AP<</N<</Yes 1>>>>", "[sum: ☐]"),
        ("/FT/Sig/V<</Type/Sig>>", "[sum: signed, not verified]"),
    ],
)
def test_a_form_value_is_read_once_beside_its_label(entries, text):
    form = {"objects": [f"<<{WIDGET}{entries}>>"], "catalog": "/AcroForm<</Fields[3 0 R]>>"}

    (line,) = read("Total", page_entries="/Annots[3 0 R]", **form).text.split("\n")

    assert " ".join(line.split()) == f"Total {text}"


def test_a_field_on_no_page_and_a_comment_are_read():
    form = "/AcroForm<</Fields[<</FT/Tx/T(id)/V(7)>>]>>"
    comment = "/Annots[<</Subtype/FreeText/Rect[50 10 90 20]/Contents(Void)>>]"

    assert words("Total", catalog=form, page_entries=comment) == "Total [comment: Void] [id: 7]"


@pytest.mark.parametrize(
    ("pages", "options", "what"),
    [
        (["One", IMAGE, "Three"], {}, "page 2, which has no text"),
        ([at(50, 700, "Page 1") + IMAGE], {}, "an image on page 1"),
        (["One \\001"], {}, "characters on page 1 that their font does not identify"),
        (["One"], {"page_entries": "/Annots[<</Subtype/Ink>>]"}, "an annotation (Ink) on page 1"),
        (["One"], {"catalog": "/AcroForm<</XFA[]>>"}, "an XFA form"),
        (["One"], {"catalog": "/Names<</EmbeddedFiles<</Names[(a) 1]>>>>"}, "attached files"),
    ],
)
def test_what_is_not_read_is_named(pages, options, what):
    reading = read(*pages, **options)

    assert reading.unread == [what]
    assert f"[not read: {what}]" in reading.text


def test_a_scan_fails_even_with_a_stamp_on_it():
    with pytest.raises(Unreadable, match="contains no text"):
        read(IMAGE, page_entries="/Annots[<</Subtype/Stamp>>]")


def test_a_lost_page_fails():
    damaged = pdf("One", "Two").replace(b"6 0 R ]", b"9 0 R ]")

    with pytest.raises(Unreadable, match="only 1 of its 2 pages"):
        pdf_text.read(io.BytesIO(damaged), 1000)
