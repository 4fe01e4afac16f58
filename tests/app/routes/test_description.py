"""What a generator of clients needs. tests/deployment has a generated client at work."""

import json
import re

import pytest


@pytest.fixture(scope="module")
def description(live):
    return live.http.get("/openapi.json").json()


def operations(description):
    return [own for methods in description["paths"].values() for own in methods.values()]


def test_names_are_plain_and_unique_and_every_reference_leads_somewhere(description):
    schemas, text = description["components"]["schemas"], json.dumps(description)
    assert [name for name in schemas if not re.fullmatch("[A-Z][A-Za-z]+", name)] == []
    assert set(re.findall(r'"\$ref": "([^"]*)"', text)) == {
        f"#/components/schemas/{name}" for name in schemas
    }
    names = [operation["operationId"] for operation in operations(description)]
    assert len(set(names)) == len(names)


def test_every_answer_has_a_schema(description):
    for operation in operations(description):
        for status, answer in operation["responses"].items():
            assert status == "204" or answer["content"], operation["operationId"]
            assert all(body["schema"] for body in answer.get("content", {}).values())


def test_no_body_has_a_default_that_a_client_would_send_as_the_users_choice(description):
    schemas = description["components"]["schemas"]
    for operation in operations(description):
        for body in operation.get("requestBody", {}).get("content", {}).values():
            fields = schemas[body["schema"]["$ref"].rpartition("/")[2]]["properties"]
            assert [name for name, field in fields.items() if field.get("default", "") != ""] == []
    assert schemas["JobForm"]["properties"]["batch_size"]["x-default"] == 256
