import pytest
from support.ranks import write_texts


@pytest.fixture(autouse=True)
def texts(workplace):
    write_texts()
