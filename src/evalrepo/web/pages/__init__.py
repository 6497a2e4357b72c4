"""The pages. They are rendered here; static/app.js adds the live parts."""

from fastapi import APIRouter

from evalrepo.web.pages import (
    ci,
    compare,
    evaluations,
    fixes,
    generate,
    launch,
    question,
    result,
    runs,
    versions,
)

router = APIRouter()
for _module in (
    evaluations,
    generate,
    question,
    launch,
    runs,
    result,
    fixes,
    compare,
    versions,
    ci,
):
    router.include_router(_module.router)
