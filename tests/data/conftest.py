import pytest

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.data import load_data
from lava_fixed_deploy.data.tables import cells


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, *model, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_data("t.csv", *model, **options)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*arguments, **options):
        with pytest.raises(LavaFixedError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(cells, "BLOCK_BYTES", 9)
