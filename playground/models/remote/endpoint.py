"""Talk to one server over HTTP, within a limit on time and size. Its own words come back as text, less any key."""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any

import httpx

from playground.errors import PlaygroundError
from playground.files import json_in
from playground.limits import Limits, setting_name
from playground.models.remote.own_key import without_key
from playground.models.remote.transport import round_trip

KEY_VARIABLE = "PLAYGROUND_API_KEY"
URL_VARIABLE = "PLAYGROUND_API_URL"
KEY_ADVICE = f"Give api_key, or set {KEY_VARIABLE} to the key and {URL_VARIABLE} to this server."

_ROUTE = re.compile(
    r"(?:/v1(?:beta)?)?"
    r"(?:/chat/completions|/completions?|/responses|/messages|/models|/generate(?:_stream)?"
    r"|/api/(?:chat|generate|tags|show|version|ps)"  # Ollama's; an `/api` before `/v1` is a part of the address
    r"|/models/[^/:]+:\w+|/model/[^/]+/converse(?:-stream)?)?\Z"
)


class Unavailable(PlaygroundError):
    """The server can't be reached, is busy or wants a key. No one request is at fault, so a table should stop."""


class Refusal(PlaygroundError):
    """The server answered, with something other than what was asked for."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    text: str
    retry_after: str = ""

    @property
    def data(self) -> Any:
        return json_in(self.text)

    def refusal(self) -> Refusal:
        """What went wrong, and the server's own words for it."""
        own_words = self._own_words()[:500] or "(nothing)"
        return Refusal(f"{self.url} {self._what_went_wrong()} It says: {own_words}", self.status)

    def _what_went_wrong(self) -> str:
        if self.text.lstrip().startswith("<"):
            return f"answered {self.status} with a web page, and not with JSON. Is this the address of the API?"
        if self.status in (401, 403):
            return f"answered {self.status}: it wants a valid key. {KEY_ADVICE}"
        if self.status < 300:
            return f"answered {self.status} with no JSON object."
        if self.status < 500:
            return f"refused the request with {self.status}."
        return f"failed with {self.status}."

    def _own_words(self) -> str:
        data = self.data
        error = data.get("error", data) if isinstance(data, dict) else self.text
        if isinstance(error, dict):
            error = error.get("message") or error.get("detail") or error
        return " ".join(str(error).split())


def http_url(text: str) -> httpx.URL | None:
    """The address of a server, which may be typed without `http://`. None if the text is no such thing."""
    try:
        url = httpx.URL(text.strip() if "://" in text else f"http://{text.strip()}")
    except httpx.InvalidURL:
        return None
    is_usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536
    return url if is_usable else None


def base_of(url: str) -> str:
    """A server's address with no `/v1` at its end. The address of any of its routes will do."""
    parsed = http_url(url)
    if parsed is None:
        raise PlaygroundError("The url must be a server's address, such as http://localhost:8000.")
    if parsed.userinfo or parsed.query:
        raise PlaygroundError("The url can't hold a password or a query. Give a key as api_key.")
    path = _ROUTE.sub("", parsed.path.rstrip("/")) or "/"
    return str(parsed.copy_with(path=path, fragment=None)).rstrip("/")


def key_address() -> str | None:
    """The server that the environment's key is for, if the environment says."""
    url = os.environ.get(URL_VARIABLE)
    try:
        return base_of(url) if url else None
    except PlaygroundError as error:
        raise PlaygroundError(f"{URL_VARIABLE} can't be used. {error}") from None


@dataclass(frozen=True)
class Endpoint:
    base: str
    limits: Limits
    key: str = field(default="", repr=False)

    @classmethod
    def at(cls, url: str, key: str | None, limits: Limits) -> "Endpoint":
        """A `key` of None stands for the environment's, unless that is for another server."""
        base = base_of(url)
        if key is None and key_address() in (None, base):
            key = os.environ.get(KEY_VARIABLE)
        key = (key or "").strip()
        if key and not re.fullmatch(r"[!-~]+", key):
            raise PlaygroundError("The api_key holds a space or a character that a header can't carry.")
        return cls(base, limits, key)

    def get(self, route: str) -> dict[str, Any]:
        """The JSON object at a route. Anything else is a `Refusal`."""
        response = self.fetch(route)
        data = response.data
        if response.status != 200 or not isinstance(data, dict):
            raise response.refusal()
        return data

    def fetch(self, route: str) -> Response:
        """Whatever the server answers to a GET, except a redirect."""
        return self._send(route, None, None)

    def post(self, route: str, body: dict[str, Any], api: str) -> Response:
        """Whatever the server answers, except a redirect. `api` decides which header carries the key."""
        return self._send(route, json.dumps(body).encode(), api)

    def _send(self, route: str, content: bytes | None, api: str | None) -> Response:
        url = self.base + route
        try:
            response, received = round_trip(url, content, self.headers(api), self.limits)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            message = f"Nothing answers at {self.base}: {cause_of(error)}. Is the server running there?"
            raise Unavailable(message) from None
        except TimeoutError:
            message = f"{url} didn't answer within {self.limits.ask_seconds} s."
            raise Unavailable(f"{message} The setting {setting_name('ask_seconds')} raises that.") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise Unavailable(without_key(f"The connection to {url} broke: {cause_of(error)}.", self.key)) from None
        if response.is_redirect:
            location = without_key(response.headers.get("location", ""), self.key)[:200]
            message = f"{url} redirects to {location}, and no redirect is followed. Give that address if you trust it."
            raise Refusal(message)
        text = without_key(received.decode(errors="replace"), self.key, is_error=response.status_code != 200)
        return Response(url, response.status_code, text, response.headers.get("retry-after", ""))

    def headers(self, api: str | None) -> dict[str, str]:
        headers = {"Accept-Encoding": "identity"}  # so that the limit on size is on what is read
        if api:
            headers["Content-Type"] = "application/json"
        if api == "anthropic":
            headers["anthropic-version"] = "2023-06-01"
        if not self.key:
            return headers
        if api == "gemini":
            return headers | {"x-goog-api-key": self.key}
        if api == "anthropic":  # other servers with this API want the usual header
            headers["x-api-key"] = self.key
        return headers | {"Authorization": f"Bearer {self.key}"}


def cause_of(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", lie at the end of the chain."""
    first = _first_cause(error)
    is_from_system = isinstance(first, ConnectionError) or type(first) is OSError
    number = getattr(first, "errno", None)
    if is_from_system and number:
        return os.strerror(number)
    if str(error):
        return str(error)
    return "timed out" if isinstance(error, httpx.TimeoutException) else "it was closed"


def _first_cause(error: BaseException) -> BaseException:
    if isinstance(error, ExceptionGroup):
        return _first_cause(error.exceptions[0])
    earlier = error.__cause__ or error.__context__
    return _first_cause(earlier) if earlier else error
