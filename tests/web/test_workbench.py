"""The workbench's server, without a browser."""

import polars as pl
import pytest
from workbench import Server, make_project

from boxwrench.project.records import Row

TEXTS = [f"{word} number {n}" for n in range(20) for word in ("refund", "parcel")]
RULES = '[[rule]]\nlabel = "money"\nwords = ["refund"]\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    table = pl.DataFrame({"text": TEXTS})
    project = make_project(tmp_path_factory.mktemp("bench"), table, RULES, classes="money,post")
    with Server(project) as running:
        yield running


def one_row(server):
    [row] = server.api("next", {})["rows"]
    return {"id": row["id"], "drawn": row["drawn"]}


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/api/state", "/other"])
@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%C3%A9"])
def test_nothing_is_served_without_the_token(server, path, query):
    status, headers, _ = server.request(path + query)
    assert (status, headers["Set-Cookie"]) == (403, None)


def test_the_token_becomes_a_cookie_that_scripts_and_other_sites_cannot_use(server):
    assert server.address.startswith("http://127.0.0.1:")
    status, headers, _ = server.request(f"/?{server.query}")
    cookie, *flags = headers["Set-Cookie"].split("; ")
    assert status == 200 and {"HttpOnly", "SameSite=Strict"} <= set(flags)
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert server.request("/api/state", Cookie=cookie)[0] == 200
    assert server.request("/api/state", Cookie=cookie + "x")[0] == 403


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.com"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Project": "another"},
    ],
)
def test_other_hosts_origins_and_projects_are_refused(server, header):
    status, _, _ = server.request(f"/api/classes?{server.query}", {"name": "new"}, **header)
    assert status in (400, 403) and "new" not in server.project.classes()


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("rules", {"new": {"label": "post", "dictionary": "rules.toml"}}, 422),
        ("rules", {"new": {"label": "post", "prompt": "Is it post?"}}, 422),
        ("rules", {"new": {"label": "post", "column": "absent", "words": "x"}}, 422),
        ("jobs/table", {"out": "elsewhere.csv"}, 422),
        ("label", {"id": "r000000000000", "names": ["post"]}, 422),
        ("label", b"{", 400),
        ("next", {"size": 10**6}, 422),
    ],
)
def test_a_bad_request_changes_nothing(server, path, body, status):
    revision = server.project.revision()
    assert server.request(f"/api/{path}?{server.query}", body)[0] == status
    assert (server.project.revision(), server.project.rules_path.read_text()) == (revision, RULES)


def test_two_tabs_get_different_rows_and_undo_only_their_own(server):
    mine, theirs = one_row(server), one_row(server)
    change = server.api("label", mine | {"names": ["money"]})["change"]
    server.api("label", theirs | {"names": ["post"]})
    server.api("undo", {"change": change})
    labelled = server.project.labelled()
    assert mine["id"] not in labelled and labelled[theirs["id"]].names == ("post",)


def test_a_label_given_elsewhere_is_replaced_only_once_it_was_seen(server):
    row = one_row(server)
    server.project.label(Row(row["id"], ""), "post")
    assert server.api("label", row | {"names": ["money"]}) == {"theirs": ["post"]}
    assert server.api("label", row | {"names": ["post"]}) == {"change": None}
    assert server.project.labelled()[row["id"]].names == ("post",)
    server.api("label", row | {"names": ["money"], "was": ["post"]})
    assert server.project.labelled()[row["id"]].names == ("money",)


def test_a_fifth_of_the_rows_are_random_and_only_the_others_have_suggestions(server):
    server.wait_for(lambda state: not state["work"] and state["fitted"])
    rows = [row for _ in range(10) for row in server.api("next", {})["rows"]]
    assert len({row["id"] for row in rows}) == 10
    assert sorted((row["drawn"], len(row["likeliest"])) for row in rows) == (
        [("chosen", 2)] * 8 + [("random", 0)] * 2
    )


def test_a_broken_rules_file_is_reported_and_labelling_goes_on(server):
    server.project.rules_path.write_text("[[rule]\n")
    assert "not valid TOML" in server.api("state")["problems"][0]
    assert server.api("label", one_row(server) | {"names": ["post"]})["change"]
    server.project.rules_path.write_text(RULES)
    server.wait_for(lambda state: not state["problems"])


PYTHON = """\
import os, pathlib, threading
import boxwrench

@boxwrench.rule
def refunds(row):
    {}
"""


def test_a_python_rule_that_hangs_or_crashes_leaves_the_server_alive(tmp_path):
    project = make_project(tmp_path, pl.DataFrame({"text": TEXTS}), classes="money,post")
    settings, rules, sign = (project.folder / n for n in ("boxwrench.toml", "rules.py", "hung"))
    settings.write_text(settings.read_text().replace("rules.toml", "rules.py"))
    rules.write_text(
        PYTHON.format(f"pathlib.Path({str(sign)!r}).touch(); threading.Event().wait()")
    )
    with Server(project) as server:
        server.wait_for(lambda _: sign.exists())
        assert server.api("label", one_row(server) | {"names": ["post"]})["change"]
        assert server.api("search", {"query": {"text": "refund"}})["total"] >= 19

        rules.write_text(PYTHON.format("os._exit(3)"))
        server.wait_for(lambda state: "status 3" in "".join(state["problems"]))

        rules.write_text(PYTHON.format("return 'money' if 'refund' in row.text else None"))
        answer = server.wait_for(lambda answer: answer["rules"], "rules")
        assert not answer["editable"] and answer["rules"][0]["matches"] >= 19
        refusal = server.api("rules", {"new": {"label": "post", "words": "x"}})
        assert "Only TOML" in refusal["error"]
