"""Turns the parameters of a MySQL URL into PyMySQL's arguments. Each client has its own words for TLS."""

import inspect
import re
import ssl
from collections.abc import Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from chatbot.common.errors import UsageError

if TYPE_CHECKING:
    from sqlalchemy import URL


class _Mode(IntEnum):
    """MySQL's modes of TLS, from the weakest."""

    DISABLED = 0
    PREFERRED = 1
    REQUIRED = 2
    VERIFY_CA = 3
    VERIFY_IDENTITY = 4


def _switch(on: _Mode | None, off: _Mode | None = None) -> dict[str, _Mode | None]:
    return dict.fromkeys(("true", "1", "yes", "on"), on) | dict.fromkeys(("false", "0", "no", "off"), off)


_MODES: dict[str, _Mode | None] = {
    **dict.fromkeys(("disabled", "disable"), _Mode.DISABLED),
    **dict.fromkeys(("preferred", "prefer", "allow"), _Mode.PREFERRED),
    **dict.fromkeys(("required", "require", "trust", "skipverify"), _Mode.REQUIRED),
    "verifyca": _Mode.VERIFY_CA,
    **dict.fromkeys(("verifyidentity", "verifyfull"), _Mode.VERIFY_IDENTITY),
}
_ASKED_BY: dict[str, dict[str, _Mode | None]] = {
    "sslmode": _MODES,
    "ssl": _MODES | _switch(_Mode.REQUIRED, _Mode.DISABLED),
    "usessl": _switch(_Mode.REQUIRED, _Mode.DISABLED),
    "requiressl": _switch(_Mode.REQUIRED),
    "tls": _MODES | _switch(_Mode.VERIFY_IDENTITY, _Mode.DISABLED),
    "sslaccept": {"strict": _Mode.VERIFY_IDENTITY, "acceptinvalidcerts": _Mode.REQUIRED},
    "ssldisabled": _switch(_Mode.DISABLED),
    "verifyservercertificate": _switch(_Mode.VERIFY_CA),
    "sslverifycert": _switch(_Mode.VERIFY_CA),
    "sslverifyidentity": _switch(_Mode.VERIFY_IDENTITY, _Mode.REQUIRED),
    "sslcheckhostname": _switch(_Mode.VERIFY_IDENTITY, _Mode.REQUIRED),
}
"""For each parameter, the mode that each of its values asks for."""
_TLS_OPTIONS = ("sslca", "sslcapath", "sslcert", "sslkey", "sslkeypassword", "sslcipher")


def without_tls(url: "URL") -> tuple["URL", dict[str, Any]]:
    """The URL without its parameters for TLS, and the arguments for those. Of several modes, the strictest holds."""
    modes, options, others = list[_Mode | None](), {}, {}
    for name, values in url.normalized_query.items():
        key = _plain(name).replace("rootcert", "ca")
        if key in _ASKED_BY:
            modes += [_mode_of(name, value) for value in values]
        elif key in _TLS_OPTIONS:
            options[key] = values[-1]
        else:
            _check_known(name, values[-1])
            others[name] = values[-1]
    return url.set(query=others), _arguments(max((mode for mode in modes if mode is not None), default=None), options)


def _plain(word: str) -> str:
    return re.sub(r"[-_]", "", word).lower()


def _mode_of(name: str, value: str) -> _Mode | None:
    known = _ASKED_BY[_plain(name)]
    if _plain(value) not in known:
        advice = f"Use ssl-mode, with one of {', '.join(_Mode.__members__)}."
        raise UsageError(f"The database's URL has an unknown value for {name}: {value!r}. {advice}")
    return known[_plain(value)]


def _check_known(name: str, value: str) -> None:
    import pymysql

    if name in ("compress", "named_pipe") or name not in inspect.signature(pymysql.Connection).parameters:
        raise UsageError(f"The database's URL has a parameter that ask does not know: {name}. Remove it.")
    if name == "charset" and pymysql.charset.charset_by_name(value) is None:
        raise UsageError(f"The database's URL has an unknown charset: {value!r}.")


def _arguments(mode: _Mode | None, options: Mapping[str, str]) -> dict[str, Any]:
    """An authority's certificate is given so that the server's is checked, whatever the mode."""
    if options.keys() & {"sslca", "sslcapath"}:
        mode = _Mode.VERIFY_IDENTITY if mode is None else max(mode, _Mode.VERIFY_CA)
    elif options:
        mode = max(mode or _Mode.REQUIRED, _Mode.REQUIRED)
    if mode is None or mode is _Mode.PREFERRED:
        return {}
    if mode is _Mode.DISABLED:
        return {"ssl_disabled": True}
    try:
        return {"ssl": _context(mode, options)}
    except OSError as error:
        raise UsageError(f"A certificate, key or cipher in the database's URL cannot be used: {error}.") from None


def _context(mode: _Mode, options: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=options.get("sslca"), capath=options.get("sslcapath"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes for itself would fail.
    context.check_hostname = mode is _Mode.VERIFY_IDENTITY
    context.verify_mode = ssl.CERT_REQUIRED if mode >= _Mode.VERIFY_CA else ssl.CERT_NONE
    if "sslcert" in options:
        context.load_cert_chain(options["sslcert"], options.get("sslkey"), options.get("sslkeypassword", ""))
    if "sslcipher" in options:
        context.set_ciphers(options["sslcipher"])
    return context
