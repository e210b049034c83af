"""Serving the page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import quote, urljoin

from aiohttp import web

from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.words import Language
from starter.server.daemon import private_folder
from starter.server.gate import LOOPBACK
from starter.session import Session
from starter.ui.access import OPEN_FILES, Access, ticket_for
from starter.ui.actions import act
from starter.ui.port import listening
from starter.ui.review_form import preview_review
from starter.ui.trouble import RecoveringPages

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@asynccontextmanager
async def serving_page(
    session: Session, port: int = 0, command: str = "worker"
) -> AsyncIterator[str]:
    """Yields the address, with its secret. Each command has a port of its own to come back to."""
    folder = private_folder(session.environment.toban_home / "ui")
    name = f"{command}-{quote(session.settings.scope, safe='')}"
    with listening(folder, name, port) as (bound, tab_key):
        access = Access(bound.getsockname()[1], tab_key, _locked_page(session.settings.language))
        runner = web.AppRunner(_application(session, access), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, bound).start()
            yield f"http://{LOOPBACK}:{access.port}{access.base}/?secret={access.secret}"
        finally:
            await runner.cleanup()


def for_a_browser(address: str) -> str:
    """An address that lets the owner in once, soon after the page starts.

    A browser gets its address on a command line, which every account can read.
    """
    return urljoin(address, f"/?ticket={ticket_for(address.rpartition('=')[2])}")


def _application(session: Session, access: Access) -> web.Application:
    pages = RecoveringPages(session, access.base)
    explained = pages.explained
    app = web.Application(middlewares=[access.admit])
    app.on_response_prepare.extend([_add_headers, access.prove])
    app.add_routes(
        [
            web.get(f"{access.base}/", explained(pages.inbox)),
            web.get(f"{access.base}/task", explained(pages.task)),
            web.get(f"{access.base}/transcript", explained(pages.transcript)),
            web.get(f"{access.base}/pull-request", explained(pages.pull_request)),
            web.get(f"{access.base}/trust", explained(pages.trust)),
            web.post(f"{access.base}/act", explained(partial(act, session))),
            web.post(f"{access.base}/review-preview", explained(partial(preview_review, session))),
            web.get(f"{access.base}/tab-key", access.give_tab_key),
            web.static(f"{access.base}/static", _STATIC),
            *(web.get(f"/{name}", _open_file) for name in OPEN_FILES),
        ]
    )
    return app


async def _open_file(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / request.path.removeprefix("/"))


def _locked_page(language: Language) -> str:
    """For a caller with no cookie, so it must not name the page's path."""
    return (
        f'<!doctype html><html lang="{language}"><meta name="color-scheme" content="light dark">'
        '<title>Toban</title><script type="module" src="/locked.js"></script>'
        f"<p>{escape(say(Code.LABEL_LOCKED, language).replace('`', ''))}</p></html>"
    )


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
