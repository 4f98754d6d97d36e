from playwright.sync_api import expect

from support.browser import press
from support.daemon import eventually

DROP = """([name, text]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], name));
    return transfer;
}"""


def shelf(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_note_is_traced_pinned_by_keyboard_edited_and_forgotten(ada, visit):
    ada.set_preferences({"memory": {"keep_lasting": False}})
    ada.say("My locker is number 318.")
    eventually(lambda: ada.me()["memory"]["fading"])
    page = visit("Memory")
    expect(shelf(page, "Fading")).to_contain_text("7 days left")

    page.get_by_label("Days from now").fill("8")
    expect(page.get_by_text("In 8 days: 1 of 2 notes left")).to_be_visible()
    expect(shelf(page, "Fading")).not_to_contain_text("318")
    page.get_by_label("Days from now").fill("0")

    page.get_by_role("button", name="Pin", exact=True).press("Enter")
    expect(shelf(page, "Pinned").get_by_role("button", name="Unpin")).to_be_focused()
    shelf(page, "Pinned").get_by_role("button", name="318").click()
    story = page.get_by_role("dialog", name="Note", exact=True)
    expect(story.locator("blockquote")).to_contain_text("My locker is number 318.")
    press(story, "Edit")
    page.get_by_role("textbox", name="Note").fill("My locker is number 407.")
    press(page, "Save")
    expect(story.locator(".note-words")).to_contain_text("407")
    expect(story.locator(".rows")).to_contain_text("318")
    press(story, "Restore")
    expect(page.locator(".toast")).to_have_text("It replaces “My locker is number 407.”, now in the bin.")
    press(story, "Close")
    shelf(page, "Pinned").get_by_role("button", name="318").click()

    press(story, "Forget")
    press(page, "Forget it")
    expect(page.get_by_role("heading", name="No notes yet")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("318")
    expect(page.locator("body")).not_to_contain_text("407")
    assert ada.recall("locker", faded=True)["text"].count("407") == 0


def test_a_subject_is_forgotten_by_its_list_and_a_held_list_by_its_card(ada, visit):
    for key, text in enumerate(
        ["Zebediah is my boyfriend.", "Zebediah <b>drives</b>.", "Zebediah hates olives."]
    ):
        ada.add_note(text, key=f"private:{key}")
    page = visit("Memory")
    for answer in ("Cancel", "Forget it"):
        press(page, "Forget a subject")
        page.get_by_role("textbox", name="Subject").fill("boyfriend")
        press(page, "Show the list")
        page.get_by_role("checkbox", name="<b>drives</b>").check()
        press(page, answer)
    expect(page.get_by_text("Erased 2 notes. Kept 1 other note")).not_to_contain_text("private")
    assert ([note["note"] for note in ada.memory()["pinned"]], ada.holds.list()) == (
        ["Zebediah hates olives."],
        [],
    )

    ada.holds.forgetting(about="olives", announce=True)
    card = page.get_by_role("group", name="Hold: Forget 1 note")
    expect(card).to_contain_text("hates olives")
    press(card, "Approve")
    expect(page.get_by_role("heading", name="No notes yet")).to_be_visible()


def test_settings_that_would_take_notes_at_once_say_how_many_and_ask(ada, visit):
    ada.add_note("The gate is green.", key="gate")
    ada.edit_note("gate", "The gate is red.")
    page = visit("Settings")
    page.get_by_role("link", name="Preferences").click()
    for answer in ("Cancel", "Save them"):
        assert ada.preferences()["memory"]["bin_days"] == 90
        page.get_by_label("The bin keeps it for").fill("0")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("This erases 1 note at once, with no undo.")
        press(page, answer)
    eventually(lambda: not ada.memory(faded=True)["faded"])


def test_a_compaction_without_a_bin_asks_before_it_erases(ada, visit):
    ada.set_preferences({"memory": {"bin_days": 0}})
    for words in ("The crate is in the shed.", "Tulips flower in April.", "The ferry leaves at noon."):
        ada.add_note(words, from_owner=False)
    page = visit("Memory")
    press(page, "Compact")
    page.get_by_label("Most notes").fill("3")
    press(page, "Preview again")
    expect(page.locator("del")).to_have_count(1)
    press(page, "Apply")
    expect(page.get_by_role("dialog", name="Erase these notes?")).to_be_visible()
    assert ada.me()["memory"]["steady"] == 3
    press(page, "Erase them")
    expect(page.get_by_text("What left is erased.")).to_be_visible()
    assert ada.me()["memory"]["steady"] == 2


def test_a_compaction_is_previewed_applied_and_undone(ada, visit):
    for place in range(12):
        ada.add_note(f"Crate {place} is in the Ávila shed.", from_owner=False, importance=place / 20 + 0.4)
    page = visit("Memory")
    steady = shelf(page, "Steady").get_by_role("listitem")
    expect(steady).to_have_count(8)
    press(page, "Show 4 more")
    expect(steady).to_have_count(12)

    def compact():
        press(page, "Compact")
        page.get_by_label("Most notes").fill("11")
        press(page, "Preview again")
        expect(page.locator("del")).to_have_count(2)
        page.get_by_label("Most notes").fill("12")
        press(page, "Apply")
        expect(page.get_by_role("alert")).to_contain_text("another limit")
        page.get_by_label("Most notes").fill("11")
        assert ada.me()["memory"]["steady"] == 12
        press(page, "Apply")
        expect(page.locator(".shelf[data-tone=steady] li")).to_have_count(10)

    compact()
    press(page, "Undo")
    expect(steady).to_have_count(12)

    compact()
    press(page, "Done")
    expect(page.get_by_text("13 notes before, 11 after")).to_be_visible()
    press(page, "Undo the compaction")
    expect(steady).to_have_count(12)
    expect(page.get_by_text("Latest compaction")).to_have_count(0)

    compact()
    press(page, "Done")
    page.get_by_label("Search memory").fill("avila CRATE 0")
    press(shelf(page, "Bin"), "Restore")
    eventually(lambda: ada.me()["memory"]["steady"] == 11)


def test_a_dropped_file_is_previewed_imported_and_undone(ada, visit):
    page = visit("Memory")

    def drop(name, text):
        page.locator(".screen").dispatch_event(
            "drop", {"dataTransfer": page.evaluate_handle(DROP, [name, text])}
        )

    drop("broken.json", '[{"mapping": ')
    expect(page.get_by_role("alert")).to_contain_text("JSON")
    page.keyboard.press("Escape")
    drop("notes.md", "- The choir rehearses on Thursdays.\n- Oda keeps the spare key.\n")
    expect(page.get_by_text("Would import 2 notes")).to_be_visible()
    assert ada.me()["memory"]["steady"] == 0

    press(page, "Import it")
    expect(page.locator(".shelf[data-tone=steady] li")).to_have_count(2)
    press(page, "Done")
    press(page, "Import")
    press(page, "Notes")
    listed = page.get_by_role("dialog", name="Imported notes")
    listed.get_by_role("button", name="Oda keeps the spare key.").click()
    expect(page.get_by_text("Imported from notes.md")).to_be_visible()
    page.get_by_role("dialog", name="Note", exact=True).get_by_role("button", name="Close").click()
    listed.get_by_role("button", name="Close").click()
    press(page, "Undo")
    expect(page.get_by_role("dialog", name="Undo the import?")).to_contain_text("2 notes from notes.md")
    press(page, "Erase them")
    expect(page.get_by_role("heading", name="Earlier imports")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.get_by_role("heading", name="No notes yet")).to_be_visible()


def test_the_door_says_how_to_get_in_and_a_reading_key_shows_memory_alone(ada, blank, daemon, tolerated):
    tolerated.append("401")
    key = ada.create_key(["memory:read"])
    ada.add_note("The boat is in berth 42.")
    blank.goto(daemon.url)
    expect(blank.get_by_role("main")).to_contain_text("bide open")

    blank.get_by_text("Use a key instead").click()
    blank.get_by_label("Key").fill("bide_wrong")
    press(blank, "Sign in")
    expect(blank.get_by_role("alert")).to_contain_text("unknown or revoked")
    blank.get_by_label("Key").fill(key["secret"])
    press(blank, "Sign in")

    expect(blank.get_by_role("navigation").get_by_role("link")).to_have_text(["Memory", "Settings"])
    expect(blank.get_by_text("berth 42")).to_be_visible()
    expect(blank.get_by_role("button", name="Forget")).to_have_count(0)
    assert key["secret"] not in blank.evaluate("JSON.stringify([localStorage, sessionStorage])")

    ada.revoke_key(key["id"])
    ada.add_note("The locker is 318.")
    expect(blank.get_by_text("no longer signed in")).to_be_visible()
