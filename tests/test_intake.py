import pytest

from worker.intake import find_on_disk, skipped_as


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("DCIM/DJI_0001.JPG", None),
        ("Block 7/row+2/ñ 50%.HEIC", None),
        ("DJI_20260703_0001_D.JPG", None),
        ("DJI_20260703_0001_MS_NIR.TIF", "single-band file"),
        ("DCIM/._DJI_0001.JPG", "hidden file"),
        (".thumbnails/a.jpg", "hidden file"),
        ("DJI_0001.SRT", ".srt file"),
        ("DCIM/", "folder marker"),
    ],
)
def test_files_that_are_no_photos_are_skipped_by_kind(name, kind):
    assert skipped_as(name) == kind


def test_linked_folders_are_followed_once(tmp_path):
    for name in ("flight/a.jpg", "card/b.jpg", "unrelated.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for link, target in (("card", "../card"), ("again", "."), ("up", "..")):
        (tmp_path / "flight" / link).symlink_to(target)
    assert [path.name for path in find_on_disk(tmp_path / "flight").photos] == ["a.jpg", "b.jpg"]
