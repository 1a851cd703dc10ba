import pytest

from tests.engine.processes import Cluster


@pytest.fixture(scope="package")
def cluster(java, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.start()
