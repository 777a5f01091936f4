import pytest
from experiment import Experiment, conduct


@pytest.fixture(scope="session")
def experiment(tmp_path_factory) -> Experiment:
    return conduct(tmp_path_factory.mktemp("fixes"))
