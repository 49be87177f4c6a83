"""MLflow's server behind the workspace's login, since its API can replace the champion: `python -m THIS PORT`.

It only shows the store. Stages go on writing to it directly, so no run comes to depend on this server.
"""

import os
import sys
from base64 import b64encode
from hmac import compare_digest

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from stepsmith.tracking.addresses import HOST
from stepsmith.tracking.store import store_uri
from stepsmith.workspace import Workspace

LOGIN_VARIABLE = "STEPSMITH_MLFLOW_LOGIN"
"""Holds `user:password`, which a command line would show to every user of the machine."""
_ASK = {"WWW-Authenticate": 'Basic realm="Stepsmith"'}


def guarded(app: ASGIApp, secret: str) -> ASGIApp:
    """MLflow's own login needs more packages, and a database of users."""
    expected = b"Basic " + b64encode(secret.encode())

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan" and scope["path"] != "/health":
            headers = Headers(scope=scope)
            own = f"http://{headers.get('host')}"
            if not compare_digest(headers.get("authorization", "").encode(), expected):
                answer = PlainTextResponse("Give the login that `stepsmith ui` printed.", 401, _ASK)
            # A browser adds the login whichever page asks, and MLflow trusts every page on this machine.
            elif headers.get("origin", own) != own:
                answer = PlainTextResponse("Only MLflow's own pages may ask.", 403)
        await answer(scope, receive, send)

    return guard


def main(workspace: Workspace, port: int) -> None:
    os.environ |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    from mlflow.server import ARTIFACT_ROOT_ENV_VAR, BACKEND_STORE_URI_ENV_VAR
    from mlflow.server.asgi import app

    os.environ |= {BACKEND_STORE_URI_ENV_VAR: store_uri(workspace.mlruns), ARTIFACT_ROOT_ENV_VAR: str(workspace.mlruns)}
    uvicorn.run(guarded(app, os.environ.pop(LOGIN_VARIABLE)), host=HOST, port=port)


if __name__ == "__main__":
    main(Workspace(), int(sys.argv[1]))
