import pytest

from tests.web.api.client import SALES, Api


@pytest.fixture
def shop(project):
    """Two committed questions, of which the agent gets `refunds` wrong."""
    project.write("evaluations/sales.yaml", SALES)
    project.answers(orders=412, refunds=9)
    project.commit("Start")
    return project


@pytest.fixture
def api(shop, serve):
    return Api(serve(shop))
