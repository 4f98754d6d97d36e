import { api, path, postingOnce } from "../core/api.js";
import { announce } from "../core/events.js";
import { capitalised, counted, inert, moment, printed } from "../core/format.js";
import { session } from "../core/session.js";
import { usable } from "../core/zones.js";
import { holdCards } from "../holds/cards.js";
import { button } from "../ui/controls.js";
import { confirmDialog, dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { badge, card, facts, meta, row, rows, screen, when } from "../ui/layout.js";
import { empty, notice } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { intentDialog } from "./form.js";
import { inZone, nextRuns } from "./times.js";

/** A run that has nothing to report sends no event. */
const EVENTS = ["intent", "hold_closed", "tick"];
const TONES = {
  active: "good",
  paused: "warn",
  notified: "good",
  thought: "good",
  spent: "good",
  ran: "good",
  held: "warn",
  missed: "warn",
  refused: "bad",
  failed: "bad",
};
/** After these, a run's detail is the daemon's words, and not the owner's or a script's. */
const TOLD = ["held", "refused", "failed"];
const EXAMPLES = [
  ["A reminder", { name: "Bins", schedule: "weekdays 19:00", notify: "Put the bins out." }],
  [
    "A daily thought",
    { name: "Morning brief", schedule: "daily 08:00", think: "Tell me what I have coming up." },
  ],
  ["A watch", { name: "ETH moves", schedule: "every 10m", watch: "ETH moves 5%", notify: "ETH has moved." }],
];

export function intentsScreen() {
  const load = () => Promise.all([api.get("/intents"), api.get("/runs", { limit: 10 })]);
  const draw = ([intents, runs]) => [
    intents.length ? intents.map(intentCard) : noIntents(),
    runs.length > 0 &&
      card("Latest runs", null, rows(runs.map((run) => runRow(run, when(run.at), inert(run.intent))))),
  ];
  return screen(
    "Intents",
    `What ${session.me.name} does while you are away.`,
    button("Add an intent", () => intentDialog({}), { kind: "primary", symbol: "plus" }),
    session.may("wallet:read") && holdCards((hold) => hold.source === "intent" || hold.intent_id),
    region(load, draw, { on: EVENTS }),
  );
}

function noIntents() {
  const example = ([label, fields]) =>
    h(
      "button.opener",
      { onclick: () => intentDialog(fields) },
      h("strong", label),
      h("span.quiet", `${fields.name}, ${fields.schedule}`),
    );
  return empty(
    "calendar-clock",
    "Nothing is scheduled",
    h(
      "p",
      "Say it once in chat, such as “remind me to stretch every day at 15:00”, or start from one of these.",
    ),
    h(".openers", EXAMPLES.map(example)),
  );
}

function intentCard(intent) {
  const { name, status, permission, last_run: last } = intent;
  const post = postingOnce();
  const act = (label, verb) => {
    const work = async () => {
      await post(path`/intents/${intent.id}/${verb}`);
      announce("intent");
    };
    const spending = verb === "run" && (intent.fields.spend || intent.fields.may_spend);
    const ask = () => confirmDialog(`Run ${name} now?`, h("p", `It may ${inert(spending)}.`), "Run it", work);
    return button(label, spending ? ask : work, {
      kind: "small",
      key: `${verb === "run" ? verb : "turn"} ${intent.id}`,
    });
  };
  return h(
    "section.card.stack",
    { "aria-label": name },
    h("header.line", h("h2", { dir: "auto" }, inert(name)), badge(capitalised(status), TONES[status])),
    h("p.verbatim", capitalised(inert(intent.summary))),
    intent.reason && notice(intent.reason),
    facts({
      Next: status === "active" && intent.next_runs.length > 0 && nextRuns(intent),
      Last: last && meta(when(last.at), capitalised(last.status)),
      Reads: intent.notes.join(", "),
      Spending: permission && [
        badge(capitalised(permission.status), permission.status === "granted" ? "good" : "warn"),
        ` ${permission.spent} of ${permission.total} so far`,
      ],
    }),
    h(
      ".actions",
      status === "active" && act("Pause", "pause"),
      status === "paused" && act("Resume", "resume"),
      act("Run now", "run"),
      button("Log", () => showLog(intent), { kind: "small", key: `log ${intent.id}` }),
      button("Edit", () => intentDialog(intent.fields, intent.id), {
        kind: "small",
        key: `edit ${intent.id}`,
      }),
      button("Remove", () => remove(intent), { kind: "small wary", key: `remove ${intent.id}` }),
    ),
  );
}

function runRow(run, time, title) {
  const detail = printed(run.detail);
  return row(
    [
      title && h("strong", title),
      run.detail && h("p.verbatim.source", TOLD.includes(run.status) ? worded(detail) : detail),
      meta(time, run.count > 1 && counted(run.count, "time")),
    ],
    badge(capitalised(run.status), TONES[run.status]),
  );
}

function showLog({ name, timezone }) {
  const zone = usable(timezone);
  const load = () => api.get("/runs", { intent: name, limit: 100 });
  const draw = (runs) =>
    runs.length
      ? [h("p.hint", inZone(zone)), rows(runs.map((run) => runRow(run, moment(run.at, zone))))]
      : h("p.quiet", "It has not run yet.");
  dialog(`Log of ${name}`, () => region(load, draw, { on: EVENTS }));
}

function remove({ id, name }) {
  confirmDialog(
    `Remove ${name}?`,
    h("p", "It will not run again. To keep it for later, pause it instead."),
    "Remove",
    async () => {
      await api.delete(path`/intents/${id}`);
      announce("intent");
    },
  );
}
