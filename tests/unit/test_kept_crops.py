import numpy as np

from worker.kept_crops import pack_crops, unpack_windows


def gradient(width, height):
    across, down = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return np.dstack([across, down, 255 - across]).astype(np.uint8)


def test_kept_crops_give_the_windows_around_their_leaves_and_no_others():
    pixels = gradient(400, 300)
    packed = pack_crops(pixels, [(50, 60, 150, 120), (350, 250, 400, 300)])
    windows = [(42, 55, 158, 125), (346, 246, 404, 304), (200, 200, 250, 250), (0, 0, 400, 300)]
    inner, at_the_edge, other_leaf, whole = unpack_windows(packed, windows)
    assert np.abs(inner - pixels[55:125, 42:158].astype(int)).max() < 5
    assert np.abs(at_the_edge - pixels[246:, 346:].astype(int)).max() < 5
    assert other_leaf is whole is None


def test_a_large_leaf_is_kept_smaller_and_shows_the_same_window():
    pixels = gradient(2400, 600)
    [cut] = unpack_windows(pack_crops(pixels, [(100, 50, 2300, 550)]), [(600, 100, 1800, 500)])
    assert cut.shape == (200, 600, 3)
    assert np.abs(cut - pixels[100:500:2, 600:1800:2].astype(int)).max() < 5
