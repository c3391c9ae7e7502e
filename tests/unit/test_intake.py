import pytest

from models.photo.files import skipped_as
from worker.ingest.discovery import find_on_disk
from worker.ingest.key_patterns import compile_pattern, read_key


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("DCIM/DJI_0001.JPG", None),
        ("Block 7/row+2/ñ 50%.HEIC", None),
        ("DJI_20260703_0001_D.JPG", None),
        ("DJI_20260703_0001_MS_NIR.TIF", "single-band file"),
        ("flight/DJI_20260703090100_0001_T.JPG", "thermal frame"),
        ("DJI_20260703090100_0001_T_row 4.jpg", "thermal frame"),
        ("DJI_0042_R.JPG", "thermal frame"),
        ("IRX_0042.JPG", "thermal frame"),
        ("DJI_20260703090100_0001_V.JPG", None),
        ("DJI_0042_tomatoes.JPG", None),
        ("plot_4_T.jpg", None),
        ("DCIM/._DJI_0001.JPG", "hidden file"),
        (".thumbnails/a.jpg", "thumbnail file"),
        ("north/@eaDir/a.jpg/SYNOFILE_THUMB_M.jpg", "thumbnail file"),
        ("north/.@__thumb/s100a.jpg", "thumbnail file"),
        ("#recycle/north/a.jpg", "deleted file"),
        ("share/@Recycle/a.jpg", "deleted file"),
        ("$Recycle.Bin/S-1-5-21/$R1.jpg", "deleted file"),
        (".Trash-1000/files/a.jpg", "deleted file"),
        ("#snapshot/GMT+02-2026.07.03/a.jpg", "snapshot file"),
        ("@Recently-Snapshot/a.jpg", "snapshot file"),
        ("~snapshot/hourly.0/a.jpg", "snapshot file"),
        ("camera/snapshots/a.jpg", None),
        ("#2 north/recycled water/trash.jpg", None),
        ("./a.jpg", None),
        ("DJI_0001.SRT", "flight log"),
        *((name, None) for name in ("DJI_0001.MP4", "IMG_0412.mov", "DJI_20260703_0001_D.mp4")),
        ("DJI_20260703_0001_T.MP4", "thermal frame"),
        ("._DJI_0001.SRT", "hidden file"),
        *(
            (name, "low-resolution copy")
            for name in (
                *("DJI_0001.LRF", "GL010042.lrv", "DJI_0001.LRF.mp4", "LRV_20260703_01_002.mp4"),
                *("M4ROOT/SUB/C0001S03.MP4", "Proxy/row4.mov", "row4_Proxy.mp4"),
                "DJI_20260703_0001_S.MP4",
            )
        ),
        ("DCIM/", "folder marker"),
    ],
)
def test_files_that_are_no_photos_are_skipped_by_kind(name, kind):
    assert skipped_as(name) == kind


def test_a_scan_of_a_file_server_takes_no_deleted_photo_or_thumbnail(tmp_path):
    for name in ("june/a.jpg", "#recycle/b.jpg", "june/@eaDir/a.jpg/SYNOFILE_THUMB_M.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".latest").symlink_to("june")
    found = find_on_disk(tmp_path)
    assert found.photos == [tmp_path / "june/a.jpg"]
    assert found.skipped == {"deleted folder": 1, "thumbnail folder": 1, "hidden folder": 1}
    assert find_on_disk(tmp_path / "#recycle").photos == [tmp_path / "#recycle/b.jpg"]


def test_linked_folders_are_followed_once(tmp_path):
    for name in ("flight/a.jpg", "card/b.jpg", "unrelated.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for link, target in (("card", "../card"), ("again", "."), ("up", "..")):
        (tmp_path / "flight" / link).symlink_to(target)
    assert [path.name for path in find_on_disk(tmp_path / "flight").photos] == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("Cams/House 1/east/2026/latest.jpg", ("House 1", "east")),
        ("flights/2026-07-03/North/a.jpg", ("North", None)),
        ("cams/House 1/latest.jpg", (None, None)),
    ],
)
def test_the_first_pattern_that_fits_names_the_field_and_camera(key, names):
    assert read_key(["cams/{field}/{camera}/...", "flights/*/{field}/..."], key) == names


@pytest.mark.parametrize(
    "pattern", ["{field}", "{feild}/...", "{field}/{field}/...", "a-{field}/..."]
)
def test_a_mistyped_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="must name whole folders"):
        compile_pattern(pattern)
