"""The REST API. Its routes and fields are a contract: they are added, and never removed or changed."""

from fastapi import APIRouter, Security
from fastapi.security import HTTPBearer

from evalrepo.web.api import environments, evaluations, results, runs
from evalrepo.web.api.conventions import FAILURES, Failure

# Only for the OpenAPI document: the guard checks the token before any route is reached.
_BEARER = HTTPBearer(auto_error=False, description="The token that `evalrepo serve` prints.")

router = APIRouter(
    dependencies=[Security(_BEARER)],
    responses={status: {"model": Failure, "description": words} for status, words in FAILURES.items()},
    generate_unique_id_function=lambda route: route.name,
)
router.include_router(evaluations.router)
router.include_router(evaluations.questions_router)
router.include_router(runs.router)
router.include_router(results.router)
router.include_router(runs.drift_router)
router.include_router(environments.router)
