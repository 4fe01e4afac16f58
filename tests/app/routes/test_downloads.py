import json

from icer_app.routes.downloads import warnings_header


def test_warnings_in_a_header_are_short_and_printable_whatever_they_quote():
    warnings = ["View 'é\r\nSet-Cookie: a=b\x7f' is on another scale.", "x" * 3000, "Another."]
    text = warnings_header(warnings)["X-Warnings"]
    assert text.isascii()
    assert text.isprintable()
    first, rest = json.loads(text)
    assert (first, rest[:6]) == (warnings[0], "2 more")
    assert warnings_header([]) == {}
