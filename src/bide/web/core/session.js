/** Who is signed in, and to which presence. */

import { forThisTab, lasting } from "./storage.js";

export const session = {
  operator: false,
  scopes: [],
  presences: [],
  /** The id that requests carry, which outlasts a renaming. Only the operator has a choice. */
  chosen: null,
  /** The presence, as the page found it on loading. */
  me: null,

  // Not a cookie, which a browser would also send to every other port of this host.
  get secret() {
    return lasting.get("secret");
  },

  set secret(value) {
    lasting.set("secret", value);
  },

  get lastChosen() {
    return forThisTab.get("presence") ?? lasting.get("presence");
  },

  set lastChosen(id) {
    forThisTab.set("presence", id);
    lasting.set("presence", id);
  },

  may(scope) {
    return this.scopes.includes(scope) || this.scopes.includes("admin");
  },

  /** Loads the page afresh, so that nothing of one presence is shown under another's name. */
  switchTo(id, place = "#/chat") {
    this.chosen = this.lastChosen = id;
    history.replaceState(null, "", place);
    location.reload();
  },

  /** Goes back to the door, which gives the reason. */
  end(reason) {
    this.secret = null;
    forThisTab.set("farewell", reason);
    location.reload();
  },
};
