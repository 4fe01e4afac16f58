"""The shape that every error has."""


def assert_problem(answer, status, *phrases, suggests=()):
    assert answer.status_code == status, answer.text
    assert answer.headers["Content-Type"] == "application/problem+json"
    problem = answer.json()
    if suggests:
        assert [own["option"] for own in problem.pop("suggestions")] == list(suggests)
    assert problem.keys() == {"type", "title", "status", "detail", "request_id"}
    assert problem["request_id"] == answer.headers["X-Request-ID"]
    assert problem["status"] == status
    for phrase in phrases:
        assert phrase in problem["detail"]
