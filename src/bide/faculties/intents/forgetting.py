"""Taking forgotten words out of a presence's intents and their logs."""

from dataclasses import replace
from datetime import datetime

from bide.faculties.intents.host import Host
from bide.faculties.intents.steps import NOTE_GONE, Steps
from bide.intents.store import Intent, Store
from bide.memory import ForgetPreview, Forgotten
from bide.shapes.holds import Item

_WORDS_GONE = "It held words that have been forgotten, so check what is left of it."
_TEXTS = ("notify", "think", "script", "spend", "may_spend")


def forget(store: Store, host: Host, forgotten: Forgotten, now: datetime) -> None:
    """Inside the write that forgets."""
    intents = store.all(host.id)
    for run in store.runs_of([intent.id for intent in intents]):
        detail, task = (text and forgotten.scrub(text) for text in (run.detail, run.task))
        if (detail, task) != (run.detail, run.task):
            store.save_run(replace(run, detail=detail, task=task))
    for seen in intents:
        if _without(seen, host, forgotten) != seen:
            with store.changing(seen.id) as intent:
                _clean(Steps(store, host, intent, now), _without(intent, host, forgotten))


def quoting(store: Store, host: Host, preview: ForgetPreview) -> list[Item]:
    """Lists the intents and the runs that `forget` would take words out of, or pause."""
    intents, notes = store.all(host.id), {one.key for one in preview.erased if one.key}
    items: list[Item] = []
    for intent in intents:
        if _without(intent, host, preview) != intent or notes & {*intent.notes}:
            texts = (getattr(intent.plan, name) for name in _TEXTS)
            lost = [text for text in texts if text and preview.scrub(text) != text]
            items.append(
                {"label": "Words in an intent, which may be paused", "text": ": ".join([intent.name, *lost])}
            )
    logged = {text for run in store.runs_of([each.id for each in intents]) for text in (run.detail, run.task)}
    lost = sorted(text for text in logged if text and preview.scrub(text) != text)
    return [*items, *(Item(label="Words in an intent's log", text=text) for text in lost)]


def _without(intent: Intent, host: Host, forgotten: Forgotten | ForgetPreview) -> Intent:
    plan = intent.plan
    texts = {name: forgotten.scrub(text) for name in _TEXTS if (text := getattr(plan, name))}
    if plan.watched and (key := plan.watched.note) and not host.note(key) and _holds(key, forgotten):
        texts["watch"] = str(replace(plan.watched, note="forgotten"))
    if plan.page and forgotten.scrub(plan.watch) != plan.watch:
        texts["watch"] = "https://forgotten.invalid changes"
    plan = replace(plan, **texts)
    # A name is often made of the first words of its text.
    if _holds(plan.name, forgotten) or (plan != intent.plan and intent.plan.suggested_name() in plan.name):
        plan = replace(plan, name=f"intent-{intent.id[-6:]}")
    return replace(
        intent,
        plan=plan,
        state=forgotten.scrub(intent.state) if plan.script else intent.state,
        notes={key: read for key, read in intent.notes.items() if host.note(key)},
        quiet_detail=intent.quiet_detail and forgotten.scrub(intent.quiet_detail),
    )


def _clean(steps: Steps, cleaned: Intent) -> None:
    intent = steps.intent
    lost_note = cleaned.notes != intent.notes
    lost_words = replace(cleaned.plan, name=intent.name) != intent.plan
    vars(intent).update(vars(cleaned))
    if lost_note or lost_words:
        intent.edition += 1
        steps.host.withdraw_permission(intent.id)
        steps.pause(NOTE_GONE if lost_note else _WORDS_GONE)


def _holds(name: str, forgotten: Forgotten | ForgetPreview) -> bool:
    words = name.translate(str.maketrans("-_.:", "    "))
    return forgotten.scrub(words) != words
