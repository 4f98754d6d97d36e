/** The policy in words, its form, and a dry run against what the form holds. */

import { api, forEditing, Problem } from "../core/api.js";
import { announce } from "../core/events.js";
import { capitalised, inert, items } from "../core/format.js";
import { session } from "../core/session.js";
import { button, checkbox, field, form, input, textarea } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { badge, card, facts, meta } from "../ui/layout.js";
import { toast } from "../ui/notices.js";
import { LABELS, worded } from "../ui/words.js";
import { address, brief } from "./parts.js";

const ACTIONS = { transfer: "Transfer", swap: "Swap", approve: "Approve spenders", sign: "Sign text" };
const ENTRIES = { ...ACTIONS, uniswap: "Uniswap", "approve:unlimited": "Approve without a limit" };
const VERDICTS = {
  allow: ["Would go through", "good"],
  hold: ["Would ask you", "warn"],
  refuse: ["Would be refused", "bad"],
};
const FIRST = {
  per_tx_cap: "25 USDC",
  daily_cap: "50 USDC",
  confirm_over: "10 USDC",
  allow: ["transfer"],
  allowlist: [],
  deny: ["approve:unlimited"],
  payees: {},
};

export function policyCard({ policy, standing }) {
  const label = policy ? "Edit the policy" : "Write a policy";
  const editing = button(label, policyDialog, { kind: policy ? "" : "primary", key: "policy" });
  return card(
    "Policy",
    policy
      ? "Code checks it before every payment. No approval lifts a cap."
      : "There is none, so nothing can be spent.",
    policy && inWords(policy, standing),
    session.may("admin") && h(".actions", editing),
  );
}

function inWords(policy, standing) {
  const entry = (text) => h("p", text.startsWith("0x") ? address(text) : (ENTRIES[text] ?? text));
  const payee = ([name, where]) => h("p", `${inert(name)} `, address(where));
  const reach = [...Object.entries(policy.payees).map(payee), ...policy.allowlist.map(entry)];
  return facts({
    Caps: `${policy.per_tx_cap} a payment, ${policy.daily_cap} a day`,
    "Asks you": policy.confirm_over ? `Over ${policy.confirm_over}` : "Not for an amount within the caps",
    May: policy.allow.map((action) => ACTIONS[action]).join(", ") || "Nothing",
    "Only to": reach.length ? reach : "Nowhere yet",
    Never: policy.deny.length > 0 && policy.deny.map(entry),
    Standing: standing.length > 0 && standing.map(({ rule }) => h("p", capitalised(rule))),
  });
}

async function policyDialog() {
  const { value, save } = await forEditing("/wallet/policy");
  const draw = (close) => {
    const editor = form(fields(value.policy ?? FIRST), "Save the policy", async (_, data) => {
      await save("PUT", "/wallet/policy", policyOf(data));
      announce("wallet");
      close();
      toast("The policy is saved.");
    });
    return h(
      ".split",
      editor,
      dryRun(() => policyOf(new FormData(editor))),
    );
  };
  dialog("Policy", draw, { wide: true });
}

function fields(policy) {
  const text = (name, hint, more) => field(LABELS[name], input(name, policy[name], more), hint);
  const lines = (name, values, hint) => {
    const box = textarea(name, values.join("\n"), { rows: 2, class: "mono", spellcheck: "false" });
    return field(LABELS[name], box, hint);
  };
  const action = ([value, label]) => checkbox("allow", label, policy.allow.includes(value), { value });
  const payees = Object.entries(policy.payees).map(([name, where]) => `${name}: ${where}`);
  return [
    h(
      ".pair",
      text("per_tx_cap", "In ETH or USDC.", { required: true }),
      text("daily_cap", null, { required: true }),
    ),
    text("confirm_over", "If empty, it does not ask within the caps."),
    h("fieldset.choices", h("legend", LABELS.allow), Object.entries(ACTIONS).map(action)),
    lines("payees", payees, "One to a line, as `my safe: 0x…`. A name resolves only through this list."),
    lines("allowlist", policy.allowlist, "Addresses, and `uniswap` for swaps."),
    h(
      "details",
      h("summary", "More limits"),
      h(
        ".stack",
        lines("deny", policy.deny, "Addresses, actions, or `approve:unlimited`."),
        h(
          ".pair",
          text("max_slippage", null, { placeholder: "The default" }),
          text("max_price_deviation", null, { placeholder: "The default" }),
          text("daily_fee_cap", null, { placeholder: "The default" }),
          text("hold_expires", null, { placeholder: "The default" }),
        ),
      ),
    ),
  ];
}

function policyOf(data) {
  const typed = [...data].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
  return {
    ...Object.fromEntries(typed),
    allow: data.getAll("allow"),
    allowlist: items(data.get("allowlist")),
    deny: items(data.get("deny")),
    payees: payeesOf(data.get("payees")),
  };
}

function payeesOf(text) {
  const payees = new Map();
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const [, name, where] = line.trim().match(/^(.+?)[\s:=]+(0x\w+)$/) ?? [];
    if (!name) throw new Problem({ detail: `“${line}” is not a payee.`, fix: "Write it as `my safe: 0x…`." });
    if (payees.has(name))
      throw new Problem({ detail: `Two payees are called “${name}”.`, fix: "Rename one." });
    payees.set(name, where);
  }
  return Object.fromEntries(payees);
}

function dryRun(draft) {
  const result = h(".stack", { role: "status" });
  const words = input("do", "", { required: true, placeholder: "send 5 USDC to my safe" });
  const run = async (values) => {
    fill(result);
    const { verdict, reason, summary, fee, expected } = await api.post("/wallet/dry-run", {
      ...values,
      policy: draft(),
    });
    fill(
      result,
      h("p", badge(...VERDICTS[verdict])),
      h("p", capitalised(inert(summary))),
      h("p.quiet", worded(reason)),
      meta(expected && `Brings about ${expected}`, fee && `Fee: about ${brief(fee)} at most`),
    );
  };
  return h(
    "section.well.stack",
    h("h3", "Dry run"),
    form(
      field("Try a request", words, "It is judged by the form as it stands. Nothing is saved or sent."),
      "Try it",
      run,
      { kind: "" },
    ),
    result,
  );
}
