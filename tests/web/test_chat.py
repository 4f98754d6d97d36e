import threading

from playwright.sync_api import expect

from support.browser import press, say, sign_in_link
from support.daemon import eventually
from support.scripted import Call, Reply, Status


def test_a_first_visit_raises_a_presence_and_a_second_is_renamed_and_deleted(blank, daemon, model):
    def raise_one(name):
        blank.get_by_label("Name", exact=True).fill(name)
        blank.get_by_label("Thinks with").select_option("other")
        blank.get_by_label("Base URL").fill(model.url)
        blank.get_by_label("Model", exact=True).fill("scripted")
        press(blank, "Raise it")
        expect(blank.get_by_role("heading", name=f"{name} is here.")).to_be_visible()

    blank.goto(sign_in_link(daemon.client()))
    raise_one("Inês")
    assert "code" not in blank.url
    say(blank, "The party is on Friday.")
    expect(blank.locator(".prose")).to_have_text("Noted.")

    press(blank, "Inês: switch presence")
    press(blank, "Raise another")
    raise_one("Bo")
    expect(blank.locator("body")).not_to_contain_text("party")
    press(blank, "Bo: switch presence")
    press(blank, "Switch to Inês")
    expect(blank.locator(".mine")).to_contain_text("The party is on Friday.")

    box = blank.get_by_label("Message", exact=True)
    box.fill("Half a thought")
    daemon.client("Inês").rename("..")
    blank.evaluate("dispatchEvent(new Event('focus'))")
    expect(box).to_have_attribute("placeholder", "Message ..")
    expect(box).to_have_value("Half a thought")
    blank.goto(f"{daemon.url}/#/settings/data")
    press(blank, "Delete this presence")
    blank.get_by_label("Type its name").fill("..")
    blank.keyboard.press("Enter")
    expect(blank.get_by_role("heading", name="Bo is here.")).to_be_visible()
    assert [presence["name"] for presence in daemon.client().presences()] == ["Bo"]


def test_a_hosted_route_offers_a_model_compactor_that_is_off_until_ticked(blank, daemon, visit):
    def pick(provider, label, *, tick):
        blank.get_by_label("Thinks with").select_option(provider)
        blank.get_by_label("API key").fill("dummy")
        expect(offer := blank.get_by_label("as the compactor")).not_to_be_checked()
        expect(blank.get_by_text("every message, with the last turns")).to_contain_text("for 1,000 messages")
        offer.set_checked(tick)
        press(blank, label)

    blank.goto(sign_in_link(daemon.client()))
    pick("anthropic", "Raise it", tick=True)
    expect(blank.get_by_role("heading", name="Bide is here.")).to_be_visible()
    client = daemon.client()
    assert client.routes()["compactor"]["model"] == "anthropic:claude-haiku-5-5"

    client.unset_route("compactor")
    visit("Settings")
    for tick in (False, True):
        assert client.routes()["compactor"] is None
        press(blank, "Change the route for chat")
        pick("openai", "Save", tick=tick)
        expect(blank.get_by_role("dialog")).to_have_count(0)
    assert client.routes()["compactor"]["model"] == "openai:gpt-6-luna"


def test_a_reply_streams_and_shows_its_tools_and_what_was_recalled(ada, model, visit):
    ada.add_note("The boat is in berth 42.")
    gate = threading.Event()
    model.script(
        Reply(calls=[Call("recall", {"query": "boat"})]),
        Reply(["In **berth 42**", ".\n\n- Bring the key\n- Q&amp;A: `a < b`"], gate=gate),
        Reply(["Half of it", " and the rest"], gate=threading.Event()),
    )
    page = visit()
    page.set_viewport_size({"width": 390, "height": 400})

    say(page, "Where is the boat?")
    expect(page.locator(".prose strong")).to_have_text("berth 42")
    expect(page.locator(".tools summary")).to_have_text("recallboat")
    page.reload()
    expect(page.locator(".prose strong")).to_have_text("berth 42")
    expect(page.locator(".prose li")).to_have_count(0)
    gate.set()
    page.get_by_text("What it recalled").click()
    expect(page.locator(".prose li")).to_have_text(["Bring the key", "Q&A: a < b"])
    expect(page.locator(".recalled li")).to_contain_text(["The boat is in berth 42."])
    expect(page.locator(".recalled .meta")).to_contain_text("boat")
    expect(page.locator(".recalled")).to_be_in_viewport(ratio=0.99)

    say(page, "Go on.")
    expect(page.locator(".prose").last).to_have_text("Half of it")
    press(page, "Stop the reply")
    expect(page.get_by_role("button", name="Stop the reply")).to_be_hidden()
    expect(page.locator(".turn")).to_have_count(4)
    assert ada.thread()[-1]["text"] == "Half of it"


def test_a_failed_reply_says_why_and_is_sent_again_without_doubling(ada, model, visit):
    model.script(Status(401), Reply("", gate=threading.Event()), Status(401), "Here now.")
    page, secret = visit(), "sk-ant-api03-" + "aB3dE5fG7h" * 9
    again = page.get_by_role("button", name="Send it again")

    say(page, "Are you there?")
    expect(page.get_by_role("alert")).to_contain_text("key")
    page.reload()
    say(page, "Never mind.")
    model.wait_for_requests(2)
    press(page, "Stop the reply")
    expect(page.get_by_text("Stopped.")).to_be_visible()
    say(page, f"Use {secret}")
    expect(again).to_have_count(2)
    again.first.click()

    expect(page.locator(".prose")).to_have_text("Here now.")
    expect(page.locator(".mine")).to_have_count(3)
    expect(again).to_have_count(1)
    expect(page.locator(".turns")).not_to_contain_text(secret)

    ada.clear_thread()
    expect(page.locator(".turn")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_restart_is_told_and_loses_neither_the_reply_nor_the_draft(ada, model, daemon, visit, tolerated):
    tolerated += ["net::ERR_", "503"]
    model.script(Reply("Cut off midway", gate=threading.Event()), "The whole answer.")
    page = visit()
    box, banner = page.get_by_label("Message", exact=True), page.locator("#banner")
    say(page, "Tell me all.")
    expect(page.locator(".prose")).to_have_text("Cut")

    daemon.stop()
    expect(banner).to_contain_text("Reconnecting")
    say(page, "Half a thought")
    expect(page.get_by_role("alert")).to_contain_text("Not sent")
    expect(box).to_have_value("Half a thought")
    daemon.start()
    ada.add_note("Noted while the page was away.")

    expect(banner).to_be_empty()
    expect(page.locator(".prose")).to_have_text("The whole answer.")
    expect(page.get_by_label("At a glance")).to_contain_text("Noted while the page was away.")
    page.reload()
    expect(box).to_have_value("Half a thought")
    box.press("Enter")
    eventually(lambda: len(ada.thread()) == 4)
    expect(page.locator(".mine p")).to_have_text(["Tell me all.", "Half a thought"])
