import numpy as np
import pytest
from pypdf import PdfReader

MM = 72 / 25.4


def outlined_boxes(page):
    """The left, bottom, width and height in mm of each shape that is both filled and stroked."""
    boxes, points = [], []
    for operands, operator in page.get_contents().operations:
        if operator in (b"m", b"l", b"c"):
            points.append([float(number) / MM for number in operands[-2:]])
        elif operator != b"h":
            if operator in (b"B", b"B*"):
                boxes.append([*np.min(points, axis=0), *np.ptp(points, axis=0)])
            points = []
    return np.round(boxes, 1)


@pytest.mark.parametrize(("paper", "size"), [("a4", (210, 297)), ("Letter", (215.9, 279.4))])
def test_one_page_has_two_facing_grids_the_rules_and_a_scorecard(cli, tmp_path, paper, size):
    assert cli("sheet", "--paper", paper, "--out", tmp_path / "board.pdf").code == 0
    (page,) = PdfReader(tmp_path / "board.pdf").pages
    assert (page.mediabox.width / MM, page.mediabox.height / MM) == pytest.approx(size, abs=0.1)
    cells = outlined_boxes(page)
    assert (len(cells), len(set(cells[:, 0])), len(set(cells[:, 1]))) == (18, 6, 3)
    assert (cells[:, 2:] == 20).all()
    text = " ".join(page.extract_text().split())
    for part in ("5 5 1 is 21", "Lines.", "Open hand.", "pays 5 dice", "Scorecard", "16 mm"):
        assert part in text


def test_an_unknown_paper_is_refused(cli, tmp_path):
    outcome = cli("sheet", "--paper", "leter", "--out", tmp_path / "board.pdf")
    assert (outcome.code, list(tmp_path.iterdir())) == (2, [])
    assert "Did you mean 'letter'?" in outcome.err
