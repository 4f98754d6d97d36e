from playwright.sync_api import expect

from support.browser import press, say


def test_what_was_noted_stays_under_its_message_and_can_be_undone(ada, visit):
    page = visit()
    noted = page.get_by_role("group", name="What was noted")
    say(page, "My sister is called Oda.")
    expect(noted).to_contain_text("Noted: My sister is called Oda.Kept, as a lasting fact.")
    say(page, "Thanks!")
    expect(noted.nth(1)).to_have_text("Nothing noted.")

    page.reload()
    press(noted.first, "Undo")
    expect(noted.first).to_have_text("Taken back, so not noted.")
    assert ada.memory()["steady"] == []
    say(page, "/undo")
    expect(noted.nth(1)).to_have_text("Taken back, so not noted.")


def test_private_mode_is_shown_and_outlasts_a_reload(ada, visit):
    page = visit()
    noted, switch = (
        page.get_by_role("group", name="What was noted"),
        page.get_by_role("button", name="Private"),
    )
    say(page, "/private")
    page.reload()
    expect(switch).to_have_attribute("aria-pressed", "true")
    say(page, "My sister is called Oda.")
    expect(noted).to_have_text("Private, so not noted.")

    switch.click()
    expect(page.get_by_text("Private: nothing is noted")).to_have_count(0)
    say(page, "/private\nMy brother is called Ulf.")
    expect(noted).to_have_text(["Private, so not noted."] * 2)
    expect(page.locator(".mine.private")).to_have_count(2)
    assert ada.memory()["steady"] == []
