import pytest
from tiny import eager as eager_mode


@pytest.fixture
def eager():
    with eager_mode():
        yield
