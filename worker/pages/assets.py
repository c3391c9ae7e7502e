"""The stylesheets, scripts and icons, which browsers may keep until one of them changes."""

import hashlib
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from reports.rendering import stylesheet

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
ASSETS = {
    "leafscout.css": stylesheet().encode(),
    **{
        path.name: path.read_bytes()
        for path in sorted(Path(__file__).with_name("static").iterdir())
    },
}
VERSION = hashlib.sha256(b"".join(ASSETS.values())).hexdigest()[:12]

routes = APIRouter()


def asset_address(name: str) -> str:
    return f"/static/{name}?v={VERSION}"


@routes.get("/static/{name}", include_in_schema=False)
async def asset(name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    kept = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(ASSETS[name], headers=kept, media_type=MEDIA_TYPES[Path(name).suffix])
