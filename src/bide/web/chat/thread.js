/** The conversation: the turns that the daemon holds, and after them the replies that are on their way. */

import { api, path, Problem } from "../core/api.js";
import { day, DAY, now } from "../core/format.js";
import { session } from "../core/session.js";
import { button } from "../ui/controls.js";
import { arrange, fill, h } from "../ui/dom.js";
import { problemNotice } from "../ui/notices.js";
import { coalesced } from "../ui/region.js";
import { Exchange } from "./exchange.js";
import { isMessage, turnView } from "./turn.js";
import { welcome } from "./welcome.js";

const PAGE = 60;
const MOST_AT_ONCE = 1000;

/** Emits "sending", and "change" after each drawing. */
export class Thread extends EventTarget {
  #turns = null;
  #wanted = PAGE;
  #exchanges = new Set();
  /** The ids of messages that need no looking into. */
  #known = new Set();
  #views = new Map();
  #list = h(".turns");
  #trouble = h(".trouble");
  #spoken = h("p.unseen", { "aria-live": "polite" });
  #earlier = button("Show earlier messages", () => this.#showEarlier(), { kind: "small earlier" });
  #welcome;

  element = h("div", this.#list, this.#trouble, this.#spoken);

  constructor(suggest) {
    super();
    this.#welcome = welcome(suggest);
    this.sync();
  }

  get replying() {
    return [...this.#exchanges].find((exchange) => exchange.id && !exchange.ended);
  }

  stop() {
    return this.replying && api.post(path`/messages/${this.replying.id}/stop`);
  }

  /** Throws if the daemon did not take it. `turnId` is the turn of a failed message that is sent again. */
  async send(text, key, turnId = null) {
    for (const old of this.#exchanges) if (old.ended) this.#exchanges.delete(old);
    const exchange = this.#begin(text, turnId);
    this.dispatchEvent(new Event("sending"));
    await this.#see(exchange, () => exchange.send(key));
  }

  sync = coalesced(async () => {
    try {
      this.#turns = await this.#read();
      fill(this.#trouble);
      this.#adoptUnanswered();
      this.#draw();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (!this.#turns || error.type !== "unavailable") fill(this.#trouble, problemNotice(error));
    }
  });

  async #read() {
    let turns = [];
    while (turns.length < this.#wanted) {
      const limit = Math.min(this.#wanted - turns.length, MOST_AT_ONCE);
      const page = await api.get("/thread", { limit, before: turns[0]?.id });
      turns = [...page, ...turns];
      if (page.length < limit) break;
    }
    return turns;
  }

  async #showEarlier() {
    const first = this.#list.querySelector(".turn");
    this.#wanted += PAGE;
    await this.sync();
    first.scrollIntoView({ block: "center" });
  }

  /** A message from before this page was loaded may be waiting still, or may have failed. */
  #adoptUnanswered() {
    const last = this.#turns.at(-1);
    if (!last || !isMessage(last) || this.#known.has(last.id) || this.#exchanges.size) return;
    if (now() - Date.parse(last.at) > DAY) return;
    this.#known.add(last.id);
    const exchange = this.#begin(last.text, last.id);
    this.#see(exchange, () => exchange.rejoin(last.id));
  }

  #begin(text, turnId) {
    const exchange = new Exchange(text, turnId, {
      onChange: () => this.#draw(),
      again: (key) => this.send(text, key, exchange.turnId),
    });
    this.#exchanges.add(exchange);
    this.#draw();
    return exchange;
  }

  /** One that failed stays, with its problem, until the next message. */
  async #see(exchange, converse) {
    let failed = false;
    try {
      const result = await converse();
      failed = !result;
      this.#known.add(exchange.turnId);
      if (result?.reply) this.#speak(result.reply);
      await this.sync();
    } finally {
      if (!failed) this.#exchanges.delete(exchange);
      this.#draw();
    }
  }

  /** To a screen reader, once and whole. The words do not stay, since they may be forgotten later. */
  #speak(reply) {
    const words = h("span", `${session.me.name}: ${reply}`);
    fill(this.#spoken, words);
    setTimeout(() => words.remove(), 3000);
  }

  #draw() {
    const turns = this.#turns ?? [];
    const ids = new Set(turns.map((turn) => turn.id));
    const open = [...this.#exchanges].filter((exchange) => !ids.has(`${exchange.id}-reply`));
    const views = new Map();
    const nodes = turns.length >= this.#wanted ? [this.#earlier] : [];
    const place = (key, draw) => {
      views.set(key, this.#views.get(key) ?? draw());
      nodes.push(views.get(key));
    };
    for (const turn of turns) {
      const date = day(turn.at);
      if (!views.has(date)) place(date, () => h("p.day", date));
      place(JSON.stringify(turn), () => turnView(turn));
      nodes.push(...open.filter((exchange) => exchange.turnId === turn.id).map((exchange) => exchange.reply));
    }
    for (const exchange of open) if (!ids.has(exchange.turnId)) nodes.push(exchange.message, exchange.reply);
    this.#views = views;
    arrange(this.#list, nodes.length || !this.#turns ? nodes : [this.#welcome]);
    this.dispatchEvent(new Event("change"));
  }
}
