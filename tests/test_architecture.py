import re
import tomllib

from tests.support.programs import ROOT


def test_the_docs_give_the_import_order_that_is_checked():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    contracts = project["tool"]["importlinter"]["contracts"]
    [checked] = [x["layers"] for x in contracts if x.get("containers") == ["icer_core"]]
    page = (ROOT / "docs" / "architecture.md").read_text()
    [shown] = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert shown.splitlines() == checked
