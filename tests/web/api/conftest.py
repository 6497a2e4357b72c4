import threading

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


@pytest.fixture
def held(shop, http_agent, no_certificates):
    """An agent that answers `orders` at once, and `refunds` when `go` is set."""
    go = threading.Event()

    def answer(request):
        assert request.json["id"] == "orders" or go.wait(60)
        return {"answer": "412"}

    agent = http_agent(answer)
    agent.go = go
    shop.commit()
    yield agent
    go.set()
