/** The conversation: the turns that the daemon holds, and after them the replies that are on their way. */

import { api, path, Problem, randomKey } from "../core/api.js";
import { day } from "../core/format.js";
import { session } from "../core/session.js";
import { button } from "../ui/controls.js";
import { arrange, fill, h } from "../ui/dom.js";
import { problemNotice } from "../ui/notices.js";
import { coalesced } from "../ui/region.js";
import { Exchange } from "./exchange.js";
import { notedView } from "./noted.js";
import { turnView, unansweredView } from "./turn.js";
import { welcome } from "./welcome.js";

const PAGE = 60;
const MOST_AT_ONCE = 1000;
/** Milliseconds between looks at a message that the compactor has yet to read. */
const FIRST_PAUSE = 300;
const LONGEST_PAUSE = 15_000;

const isReply = (turn) => turn?.id.endsWith("-reply");

/** Emits "sending", and "change" after each drawing. */
export class Thread extends EventTarget {
  #turns = null;
  #wanted = PAGE;
  #exchanges = new Set();
  #views = new Map();
  #list = h(".turns");
  #trouble = h(".trouble");
  #spoken = h("p.unseen", { "aria-live": "polite" });
  #earlier = button("Show earlier messages", () => this.#showEarlier(), { kind: "small earlier" });
  #welcome;
  #pause = FIRST_PAUSE;
  #nextLook;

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

  /** Throws if the daemon did not take it. */
  send(message, key) {
    this.dispatchEvent(new Event("sending"));
    return this.#see(message, (exchange) => exchange.send(key));
  }

  sync = coalesced(async () => {
    try {
      this.#turns = await this.#read();
      fill(this.#trouble);
      this.#reconcile();
      this.#draw();
      this.#awaitReading();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (!this.#turns || error.type !== "unavailable") fill(this.#trouble, problemNotice(error));
    }
  });

  /** No event tells of a message from which nothing was noted. */
  #awaitReading() {
    clearTimeout(this.#nextLook);
    const unread = this.#turns.some((turn) => turn.noted?.state === "unread" && !turn.unanswered);
    if (unread && this.element.isConnected) this.#nextLook = setTimeout(this.sync, this.#pause);
    this.#pause = unread ? Math.min(this.#pause * 1.5, LONGEST_PAUSE) : FIRST_PAUSE;
  }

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

  /** From its end on, the thread itself tells what became of a message, or that it has been cleared. */
  #reconcile() {
    const waiting = this.#turns.filter((turn) => turn.unanswered?.status === "waiting");
    for (const exchange of this.#exchanges) {
      const stillWaits = waiting.some((turn) => turn.unanswered.id === exchange.id);
      if (exchange.ended && !stillWaits) this.#exchanges.delete(exchange);
    }
    // One that this page is sending has no id yet, and must not be taken for another's.
    if ([...this.#exchanges].some((exchange) => !exchange.id)) return;
    for (const { id, unanswered } of waiting) {
      if ([...this.#exchanges].some((exchange) => exchange.turnId === id)) continue;
      this.#see({ retry: id }, (exchange) => exchange.rejoin(unanswered.id));
    }
  }

  async #see(message, converse) {
    const exchange = new Exchange(message, () => (this.#draw(), this.sync()));
    this.#exchanges.add(exchange);
    this.#draw();
    try {
      const result = await converse(exchange);
      if (result?.reply) this.#speak(result.reply);
    } catch (error) {
      this.#exchanges.delete(exchange);
      this.#draw();
      throw error;
    }
    await this.sync();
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
    /** The message that began the exchange which is being drawn. */
    let message = null;
    for (const [index, turn] of turns.entries()) {
      const date = day(turn.at);
      if (!views.has(date)) place(date, () => h("p.day", date));
      place(JSON.stringify({ ...turn, unanswered: null, noted: null }), () => turnView(turn));
      if (turn.noted?.remark || turn.noted?.changes.length)
        place(JSON.stringify([turn.id, turn.noted]), () => notedView(turn));
      if (turn.role === "user") message = turn;
      if (!message || isReply(turns[index + 1])) continue;
      const { id, unanswered } = message;
      const replies = open.filter((exchange) => exchange.turnId === id).map((exchange) => exchange.reply);
      const again = () => this.#see({ retry: id }, (exchange) => exchange.send(randomKey()));
      if (replies.length) nodes.push(...replies);
      else if (unanswered && unanswered.status !== "waiting")
        place(unanswered.id, () => unansweredView(unanswered, again));
      message = null;
    }
    for (const exchange of open)
      if (exchange.message && !ids.has(exchange.turnId)) nodes.push(exchange.message, exchange.reply);
    this.#views = views;
    arrange(this.#list, nodes.length || !this.#turns ? nodes : [this.#welcome]);
    this.dispatchEvent(new Event("change"));
  }
}
