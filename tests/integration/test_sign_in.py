"""Who may see the pages and change things there, and who may not."""

import re
from base64 import b64encode

import pytest
from typer.testing import CliRunner

from db.people import remove_person
from tests.support.pages import new_link, serving, visitor
from tests.support.records import ask
from tests.support.rig import TOKEN
from worker.cli import app
from worker.pages.app import make_pages
from worker.settings import Settings


@pytest.fixture
def url(services):
    with serving(services) as url:
        yield url


def addresses(services, method):
    """One address of every page that takes this method, apart from the sign-in itself."""
    paths = make_pages(services, None).openapi()["paths"]
    taking = [path for path in paths if method in paths[path] and path != "/sign-in"]
    return [re.sub(r"\{.*?\}", "1", path) for path in taking]


def test_nothing_is_shown_or_changed_without_a_session_or_with_the_apis_token(services, url):
    basic = b64encode(f"ceph:{TOKEN}".encode()).decode()
    nobody = visitor(url)
    for authorization in ("none", f"Bearer {TOKEN}", f"Basic {basic}"):
        for method in ("get", "post"):
            for address in addresses(services, method):
                answer = nobody.request(method, address, headers={"Authorization": authorization})
                assert answer.status_code == 401, address
                assert "paste it here" in answer.text
    assert nobody.post("/sign-in", data={"link": TOKEN}).status_code == 401


def test_a_session_or_a_link_makes_no_call_to_the_api(services, url):
    link = new_link(services, url, "editor")
    editor = visitor(url, link)
    assert editor.get("/changes").status_code == 200
    for headers in ({}, {"Authorization": f"Bearer {link.partition('#')[2]}"}):
        assert editor.get("/jobs/1", headers=headers).status_code == 401
        assert editor.post("/uploads", json={"key": "a.jpg"}, headers=headers).status_code == 401
    assert editor.get("/jobs/1", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 404


def test_a_viewer_and_a_form_from_another_site_change_nothing(services, url):
    viewer = visitor(url, new_link(services, url, "viewer", can_edit=False))
    editor = visitor(url, new_link(services, url, "editor"))
    del editor.headers["Origin"]
    for address in addresses(services, "post"):
        if address != "/sign-out":
            assert "view, but not edit" in viewer.post(address).text
        for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
            answer = editor.post(address, headers=origin)
            assert (answer.status_code, "did not come from" in answer.text) == (403, True)


def test_a_link_outlives_its_preview_and_only_hashes_are_stored(services, url):
    link = new_link(services, url, "scout")
    preview = visitor(url).get(link)
    assert (preview.status_code, preview.headers.get("set-cookie")) == (200, None)
    assert "default-src 'none'" in preview.headers["content-security-policy"]
    assert "unsafe" not in preview.headers["content-security-policy"]
    for pasted in (link, f" {link}. "):
        assert visitor(url, pasted).get("/changes").status_code == 200
    with services.database.connect() as connection:
        stored = ask(connection, "SELECT * FROM leafscout.people, leafscout.sessions")
    assert len(stored) == 2
    assert link.partition("#")[2] not in str(stored)


def test_a_copied_cookie_ends_with_signing_out_and_all_end_with_removal(services, url):
    link = new_link(services, url, "scout")
    phone, laptop, copy = visitor(url, link), visitor(url, link), visitor(url)
    copy.cookies = dict(phone.cookies)
    assert copy.get("/changes").status_code == 200
    phone.post("/sign-out")
    assert [each.get("/changes").status_code for each in (phone, copy, laptop)] == [401, 401, 200]
    with services.database.begin() as connection:
        remove_person(connection, "Scout")
    assert laptop.get("/changes").status_code == 401
    assert "This link does not work" in laptop.post("/sign-in", data={"link": link}).text


def test_behind_a_tls_proxy_the_cookie_is_secure_and_the_proxys_forms_are_taken(services):
    pages_url = Settings(pages_url="HTTPS://Farm.example:443/").pages_url
    with serving(services, pages_url) as url:
        form, origin = {"link": new_link(services, url, "scout")}, "https://farm.example"
        answer = visitor(url).post("/sign-in", data=form, headers={"Origin": origin})
    assert {"secure", "httponly", "samesite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    with pytest.raises(ValueError, match="only the scheme, host and port"):
        Settings(pages_url="https://farm.example/leafscout")


def test_people_are_added_given_a_new_link_listed_and_removed(services, url):
    def people(*arguments):
        settings = {"LEAFSCOUT_DATABASE_URL": services.database_url, "LEAFSCOUT_PAGES_URL": url}
        return CliRunner().invoke(app, ["people", *arguments], env=settings)

    first = people("add", "scout").stdout
    assert first.startswith(f"{url}/sign-in#")
    browser = visitor(url, first)
    assert re.search(r"scout +view +\S+ +1$", people().stdout, re.M)
    again = people("add", " Scout", "--can-edit")
    assert "earlier link no longer works" in again.stderr
    assert browser.get("/changes").status_code == 401
    assert re.search(r"Scout +view and edit +\S+ +0$", people("list").stdout, re.M)
    assert "Removed" in people("remove", "scout").stdout
    assert "nobody is named scout" in str(people("remove", "scout").exception)
