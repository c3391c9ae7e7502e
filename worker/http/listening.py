"""The socket and the HTTP server of `leafscout serve` and `leafscout open`."""

import socket

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from worker.http.api import OPEN_PATHS


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server((host, port), family=family)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def http_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))


def side_by_side(api: FastAPI, pages: ASGIApp) -> ASGIApp:
    """A request reaches only one of them, so a token opens no page and a session makes no call."""
    api_folders = {path.split("/")[1] for path in (*api.openapi()["paths"], *OPEN_PATHS)}

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        folder = scope["path"].removeprefix("/").partition("/")[0]
        await (api if folder in api_folders else pages)(scope, receive, send)

    return answer
