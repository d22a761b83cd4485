import os

import pytest


@pytest.fixture(scope="session")
def library_of(build_dir):
    def find(backend):
        library = build_dir / "lib" / f"libmortar_{backend}.so"
        if not library.exists():
            assert "MORTAR_REQUIRE_BACKENDS" not in os.environ, f"{library} is missing"
            pytest.skip(f"needs Rust; ./dev test backends builds {library.name}")
        return library

    return find


@pytest.fixture(scope="session", params=["tract", "candle"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def library(library_of, backend):
    return library_of(backend)
