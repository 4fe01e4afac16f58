"""A release's surface is a set of lines. Most offer something, and some demand it of the caller."""

REQUIRES, MAY_BE = " requires ", " may be "

# A promise is broken only where users gain. Each key is a pattern of the lines that break, and its
# value is a phrase from the upgrade step in CHANGELOG.md.
BROKEN_ON_PURPOSE = {
    r"candidates.*noise_(modularity|likelihood)(.\]: float| may be null)": "Allow for null there",
    r"clusters\[\*\]\.stability may be null": "has no stability",
}
# Whether this list has entries on the session's data is up to auto's rule. The routes' lines hold
# their type.
_MAY_BE_EMPTY = "chosen.count_choice_['other'][*]"
# The description of 0.2.0 listed these by mistake. The route has only ever sent JSON.
_NEVER_SENT = {f"GET /jobs/{{id}}/layout 200 {x}" for x in ("text/csv", "application/octet-stream")}


def broken_promises(recorded, today):
    """The offers that are gone, and the new demands on a caller of something that was offered."""
    lacking = recorded - today - _NEVER_SENT
    if _MAY_BE_EMPTY not in today:
        lacking = {line for line in lacking if not line.startswith(_MAY_BE_EMPTY)}
    gone = {f"gone: {line}" for line in lacking if not _subject_of_demand(line)}
    added = {f"new: {line}" for line in today - recorded if _subject_of_demand(line) in recorded}
    return sorted(gone | added)


def _subject_of_demand(line):
    for verb in (REQUIRES, MAY_BE):
        if verb in line:
            return line.partition(verb)[0]
    return None
