import gzip
import struct

import numpy as np
import pytest

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.data import arrays, load_data, source_files, stream_data
from tests.data.files import idx_bytes, write_idx_pair
from tests.data.models import model_for

IMAGES = np.arange(6 * 4 * 5, dtype=np.uint8).reshape(6, 4, 5)
LABELS = np.array([0, 1, 2, 0, 1, 2], np.uint8)
MODEL = model_for(20, [0, 1, 2])


def refusal(*arguments, **options):
    with pytest.raises(LavaFixedError) as caught:
        load_data(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("images_name", "labels_name"),
    [
        ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"),
        ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"),
        ("train-images.idx3-ubyte", "train-labels.idx1-ubyte"),
        ("my-images-test-images-idx3-ubyte", "my-images-test-labels-idx1-ubyte.gz"),
    ],
)
def test_idx_labels_are_found_beside_the_images(tmp_path, images_name, labels_name):
    paths = [tmp_path / images_name, tmp_path / labels_name]
    for path, values in zip(paths, [IMAGES, LABELS], strict=True):
        path.write_bytes((gzip.compress if path.suffix == ".gz" else bytes)(idx_bytes(values)))
    data = load_data(paths[0])
    assert data.X.dtype == np.uint8
    assert (data.X.tolist(), data.y.tolist()) == (IMAGES.tolist(), LABELS.tolist())
    assert source_files(paths[0]) == paths


def test_idx_floats_are_big_endian(tmp_path):
    (tmp_path / "x").write_bytes(b"\0\0\x0d\x02" + struct.pack(">2I20f", 1, 20, *range(20)))
    assert load_data(tmp_path / "x", MODEL).X.tolist() == [list(range(20))]


def test_idx_labels_are_needed_only_for_training(tmp_path):
    images, labels = write_idx_pair(tmp_path, IMAGES, LABELS)
    labels.unlink()
    assert load_data(images, MODEL).y is None
    assert f"has no labels beside it ({labels.name})" in refusal(images)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (idx_bytes(IMAGES)[:-1], idx_bytes(LABELS), "is cut short of the 6 samples"),
        (idx_bytes(IMAGES) + b"\0", idx_bytes(LABELS), "is longer than the 6 samples"),
        (idx_bytes(IMAGES)[:9], idx_bytes(LABELS), "is damaged or cut short"),
        (gzip.compress(idx_bytes(IMAGES))[:-4], idx_bytes(LABELS), "is damaged or cut short"),
        (idx_bytes(IMAGES), idx_bytes(LABELS[:5]), "one label for each of 6 samples"),
        (idx_bytes(IMAGES), b"0,1,2,0,1,2", "is not an IDX file"),
        (idx_bytes(LABELS), idx_bytes(LABELS), "must hold rows, images or series"),
        (idx_bytes(IMAGES[:0]), idx_bytes(LABELS[:0]), "must hold rows, images or series"),
        (b"\0\0\x08\x03" + b"\xff" * 12, idx_bytes(LABELS), "Too many features"),
    ],
    ids=range(9),
)
def test_faulty_idx_files_are_refused(tmp_path, images, labels, cause):
    paths = write_idx_pair(tmp_path, IMAGES, LABELS)
    paths[0].write_bytes(images)
    paths[1].write_bytes(labels)
    assert cause in refusal(paths[0])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "X",
    [IMAGES, np.asfortranarray(IMAGES / 2), IMAGES.reshape(6, 20).astype(">i4"), IMAGES > 40],
    ids=["images", "by column", "big-endian", "bool"],
)
def test_npz_arrays_are_read_in_blocks(tmp_path, monkeypatch, save, X):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 50)
    save(tmp_path / "d.npz", X=X, y=np.array([b"a", b"b", b"c"] * 2)[:, None])
    data = load_data(tmp_path / "d.npz")
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), list("abcabc"))
    blocks = list(stream_data(tmp_path / "d.npz", MODEL, limit=5))
    assert len(blocks) > 1
    assert np.concatenate(blocks).tolist() == X[:5].tolist()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"data": IMAGES}, "holds no array named X"),
        ({"X": IMAGES}, "holds no array named y"),
        ({"X": IMAGES, "y": LABELS.astype(object)}, "unsafe to load"),
        ({"X": IMAGES.astype(str), "y": LABELS}, "must hold real numbers"),
        ({"X": IMAGES, "y": np.eye(3)[LABELS]}, "one label for each of 6 samples"),
        ({"X": IMAGES, "y": LABELS / 2}, "label 1 is 0.5, which is not a class"),
        ({"X": IMAGES, "y": LABELS * 0}, "only one class"),
        ({"X": np.where(IMAGES == 27, np.nan, 1), "y": LABELS}, "the value at [1, 1, 2] is nan"),
    ],
    ids=range(8),
)
def test_faulty_npz_files_are_refused(tmp_path, content, cause):
    np.savez(tmp_path / "d.npz", **content)
    assert cause in refusal(tmp_path / "d.npz")


def test_nan_in_rows_is_an_empty_cell(tmp_path):
    X = np.where(IMAGES == 27, np.nan, IMAGES).reshape(6, 20)
    np.savez(tmp_path / "d.npz", X=X, y=LABELS)
    np.testing.assert_array_equal(load_data(tmp_path / "d.npz").X, X)
    X[4] = np.nan
    np.savez(tmp_path / "d.npz", X=X, y=LABELS)
    assert "the value at [4, 0] is nan" in refusal(tmp_path / "d.npz")


def test_samples_of_another_shape_are_refused(tmp_path):
    np.savez(tmp_path / "d.npz", X=IMAGES[:, 1:])
    assert "takes samples of shape (20,), and these have (3, 5)" in refusal(
        tmp_path / "d.npz", MODEL
    )


def test_a_model_given_as_data_is_recognised(tmp_path):
    MODEL.save(tmp_path / "model.npz")
    assert "It looks like a model" in refusal(tmp_path / "model.npz")
