"""The pages. They are rendered here; static/app.js adds the live parts."""

from fastapi import APIRouter

from evalrepo.web.pages import (
    ci,
    compare,
    evaluations,
    fixes,
    generate,
    history,
    launch,
    merge,
    overview,
    progress,
    question,
    result,
    runs,
)

router = APIRouter()
for _module in (
    overview,
    evaluations,
    generate,
    question,
    history,
    launch,
    progress,
    runs,
    result,
    fixes,
    compare,
    merge,
    ci,
):
    router.include_router(_module.router)
