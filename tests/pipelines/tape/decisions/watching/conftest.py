import pytest

from tests.pipelines.tape.decisions.watching.instrument import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
