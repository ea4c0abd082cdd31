"""Who is looking: sign-in, which serving beyond this computer needs, and whose stored work a page may touch."""

import hashlib
import secrets
from fnmatch import fnmatchcase

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from streamlit.runtime.scriptrunner import get_script_run_ctx

from arcuate.present.widgets.display import plain
from arcuate.store import owners

_COOKIE = "arcuate_workspace"
_COOKIE_SECONDS = 400 * 24 * 3600  # the most that browsers allow; each visit renews it


async def _give_cookie(request: Request, call_next: RequestResponseEndpoint) -> Response:
    response = await call_next(request)
    if response.headers.get("content-type", "").startswith("text/html"):
        token, secure = request.cookies.get(_COOKIE) or secrets.token_urlsafe(24), request.url.scheme == "https"
        response.set_cookie(_COOKIE, token, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


MIDDLEWARE = [Middleware(BaseHTTPMiddleware, dispatch=_give_cookie)]


def _section(name: str) -> dict[str, object]:
    return dict(st.secrets.get(name, {})) if st.secrets.load_if_toml_exists() else {}


def _sign_in_is_set_up() -> bool:
    return set(owners.SIGN_IN_SETTINGS) <= _section("auth").keys()


def _beyond_loopback() -> bool:
    if st.get_option("global.appTest"):  # nothing is being served
        return False
    hosts = [st.get_option("server.address"), *(st.get_option("server.allowedHosts") or ["*"])]
    return not set(hosts) <= set(owners.LOOPBACK) or isinstance(st.context.ip_address, str)


def _signed_in() -> bool:
    return st.user.get("is_logged_in") is True and bool(st.user.get("sub"))


def viewer() -> owners.Owner:
    """The signed-in user, or else this browser."""
    if get_script_run_ctx(suppress_warning=True) is None:
        if not st.runtime.exists():  # no server: a program that has run the pages by itself
            return owners.account()
        raise RuntimeError("Stored work was asked for outside a page or a job, so nobody owns it.")
    if _signed_in():
        token, name = f"user {st.user.get('iss')} {st.user.get('sub')}", str(st.user.get("email") or st.user.get("sub"))
    else:
        cookie, name = st.context.cookies.get(_COOKIE), f"{owners.account().name} (not signed in)"
        cookie = (
            cookie if isinstance(cookie, str) and cookie else st.session_state.setdefault("token", secrets.token_hex())
        )
        token = f"browser {cookie}"
    return owners.Owner(hashlib.sha256(token.encode()).hexdigest()[:32], name, _signed_in())


def admitted() -> bool:
    """Whether to show the pages. If not, this has shown why."""
    owners.find_owners_by(viewer)
    if not _sign_in_is_set_up():
        if refused := _beyond_loopback():
            st.error("Arcuate is being served beyond this computer, and that needs sign-in. See docs/deployment.md.")
        return not refused
    if not _signed_in():
        st.title("Arcuate")
        st.button("Sign in", on_click=st.login, type="primary")
        return False
    with st.sidebar:
        st.caption(plain(viewer().name))
        st.button("Sign out", on_click=st.logout)
    allowed, email = _section("arcuate").get("allowed", "*"), str(st.user.get("email") or "").casefold()
    patterns = allowed if isinstance(allowed, list) else [allowed]
    email = email if st.user.get("email_verified") is not False else ""
    if not any(fnmatchcase(email, str(pattern).casefold()) for pattern in patterns):
        st.error("This account is not among those allowed to use Arcuate here.")
        return False
    return True
