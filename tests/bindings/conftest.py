"""scripts/test_bindings.sh runs these tests."""

import c_library
import nutcracker
import pytest


@pytest.fixture(params=[nutcracker, c_library], ids=["python", "c"])
def binding(request):
    return request.param
