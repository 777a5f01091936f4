"""Tests of the checks inside clangd and clang-tidy, against the stand-in for libtorch."""

import pytest
from projects import Project


@pytest.fixture
def project(tmp_path) -> Project:
    return Project(tmp_path)
