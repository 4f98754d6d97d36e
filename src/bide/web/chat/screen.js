import { watch } from "../core/events.js";
import { session } from "../core/session.js";
import { h } from "../ui/dom.js";
import { holdCards } from "../wallet/holds.js";
import { composer } from "./composer.js";
import { glance } from "./glance.js";
import { Thread } from "./thread.js";

export function chatScreen() {
  const thread = new Thread((text) => writing.suggest(text));
  const writing = composer(thread);
  const column = h(".column", thread.element, session.may("wallet:read") && holdCards());
  const scroller = h(".scroller", { tabindex: 0, role: "region", "aria-label": "Conversation" }, column);
  const talk = h(".talk", h("h1.unseen", `Chat with ${session.me.name}`), scroller, writing.element);
  const element = h(".chat", talk, glance());

  const follower = keepAtEnd(scroller, column);
  thread.addEventListener("sending", follower.resume);
  // Nothing tells of a note that was forgotten, so the thread is read again on each visit.
  watch(element, ["reply", "message", "thread", "online", "chat_shown"], (type) => {
    thread.sync();
    if (type === "chat_shown") writing.focus();
  });
  return element;
}

/** Follows what is added at the end, unless the owner has scrolled away to read. */
function keepAtEnd(scroller, content) {
  let following = true;
  let lastTop = 0;
  const follow = () => following && scroller.scrollTo(0, scroller.scrollHeight);
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
    if (scroller.clientHeight) following = atEnd || (following && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  });
  // What the owner unfolds should stay where they pointed.
  content.addEventListener("click", (event) => event.target.closest("summary") && (following = false));
  const observer = new ResizeObserver(follow);
  observer.observe(content);
  observer.observe(scroller);
  return {
    resume() {
      following = true;
      follow();
    },
  };
}
