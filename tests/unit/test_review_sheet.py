"""Review sheets, as agronomists fill them in and save them."""

import pytest

from db.corrections import StoredLeaf
from errors import LeafscoutError
from worker.importing.review_sheet import corrections_of, leaf_name, read_review_sheet

LEAVES = {1: StoredLeaf(1, "a" * 64, "late_blight"), 2: StoredLeaf(2, "b" * 64, "healthy")}
NAMES = [leaf_name(leaf.id, leaf.sha256) for leaf in LEAVES.values()]
HAS_LESIONS = {"healthy": False, "late_blight": True, "leaf_mold": True, "mosaic_virus": False}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_text(text.format(*NAMES), encoding)
        rows = read_review_sheet(tmp_path / "sheet.csv").rows
        corrections = corrections_of(rows, LEAVES, HAS_LESIONS)
        return [(each.diagnosis, each.severity_pct) for each in corrections]

    return read


@pytest.mark.parametrize(
    ("sheet", "encoding"),
    [
        ("leaf,correction,corrected_severity_pct\n{0},ok,\n{1},leaf_mold,2.5\n", "utf-8"),
        (
            "July\r\n\r\nLeaf;Correction;Corrected severity pct\r\n"
            "{0};OK;\r\n;;\r\n{1};Leaf Mould;2,5 %",
            "utf-8-sig",
        ),
        ("CORRECTED_SEVERITY_PCT\tleaf\tcorrection\n\t{0}\tyes\n2.5\t{1} \t leaf-mold\n", "utf-16"),
        ("leaf|correction|Corrected severity (%)\n{0}|✓|n/a\n{1}|leaf mold.|2.5E+00", "utf-8"),
    ],
)
def test_a_sheet_reads_the_same_however_it_is_saved(read, sheet, encoding):
    assert read(sheet, encoding) == [("late_blight", None), ("leaf_mold", 2.5)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("{0},blight,", "line 2: 'blight' is none of ok, healthy, late_blight"),
        ("{0},?,", "'\\?' is none of"),
        ("{0},none,", "'none' is none of"),
        ("{0},ok,,healthy", "the finding was changed from late_blight to healthy"),
        ("{0},,,healthy", "the finding was changed"),
        ("{0},ok\0,", "line 2 has a NUL"),
        ("{0},ok,101", "must be from 0 to 100"),
        ("{0},mosaic virus,5", "takes no severity"),
        ("leaf-1-000000,ok,", "this database has no leaf-1-000000"),
        ("{0},whitefly,", "To add a class, type new: and its name"),
        ("{0},new whitefly,", "'new_whitefly' is none of"),
        ("{0},new: whitefly,\n{1},whitefyl,", "line 3: 'whitefyl' is none of"),
        ("{0},new:,", "line 2: a new class needs a name"),
        ("{0},new: Any disease,", "uses the word any_disease"),
        ("{0},new: whitefly (no lesions),5", "whitefly has no lesions"),
        ("{0},no leaf,5", "takes no severity"),
        ("{0},ok,\n{0},healthy,", "line 3: an earlier row"),
    ],
)
def test_a_doubtful_answer_is_refused_with_its_cause(read, rows, cause):
    with pytest.raises(LeafscoutError, match=cause):
        read(f"leaf,correction,corrected_severity_pct,finding\n{rows}")


def test_a_class_that_one_row_adds_is_known_to_the_whole_sheet(read):
    sheet = "leaf,correction,corrected_severity_pct\n{0},Sun scorch,20\n{1},NEW : sun-scorch,"
    assert read(sheet) == [("sun_scorch", 20), ("sun_scorch", None)]


def test_a_note_keeps_its_letters_and_one_with_no_answer_is_named(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("leaf,correction,note\n{},ok,Поле\n{},,unsure".format(*NAMES), "utf-8")
    sheet = read_review_sheet(path)
    assert [each.note for each in corrections_of(sheet.rows, LEAVES, HAS_LESIONS)] == ["Поле"]
    assert sheet.left_out == ["line 3, which has a note but no correction"]
