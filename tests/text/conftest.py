import pytest

from amortilp.text.excerpts import ExcerptReader
from amortilp.text.passage import Reading
from documents import divided


@pytest.fixture
def read(tmp_path):
    def read(name, data, **options):
        path, reading = tmp_path / name, Reading(**options)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        reader = ExcerptReader(reading)
        return [passage for part in divided(path, reading) for passage in reader.passages(part)]

    return read
