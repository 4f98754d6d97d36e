/** Getting in: by the link that `bide open` gives, or with a key. */

import { Problem, request } from "../core/api.js";
import { session } from "../core/session.js";
import { forThisTab, lasting } from "../core/storage.js";
import { copyButton, field, form, input } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { notice, problemNotice, toast } from "../ui/notices.js";

/** Signs in with the code in the address, if there is one. Returns the problem with it, if any. */
export async function useLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.has("code")) return null;
  history.replaceState(null, "", "/");
  if (link.has("presence")) session.lastChosen = link.get("presence");
  // The browser's history may offer a link again, and its second use would sign this browser out.
  if (link.get("code") === lasting.get("spent")) return null;
  try {
    await redeem(link.get("code"));
    return null;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (session.secret) toast(error.detail);
    return error;
  }
}

async function redeem(code) {
  const response = await request("POST", "/sign-in", { body: { code }, secret: "" });
  session.secret = (await response.json()).secret;
  lasting.set("spent", code);
}

/** The key itself is not kept: it is exchanged for a secret of this browser's own. */
async function useKey({ key }) {
  if (!/^[!-~]+$/.test(key.trim())) {
    throw new Problem({ detail: "That is not a bide key.", fix: "A key starts with `bide_`." });
  }
  const response = await request("POST", "/v1/sign-ins", { secret: key.trim() });
  await redeem((await response.json()).path.split("#code=")[1]);
  location.reload();
}

export function door(refusal) {
  const farewell = forThisTab.get("farewell");
  forThisTab.set("farewell", null);
  const key = input("key", "", { type: "password", required: true });
  return h(
    "main.door",
    h("img.mark", { src: "/web/icon.svg", alt: "" }),
    h("h1", "Sign in to bide"),
    refusal ? problemNotice(refusal) : farewell && notice(farewell),
    h("p.lead", "Run this where bide is installed. It opens the page, already signed in."),
    h(".code", h("pre", "bide open"), copyButton("Copy the command", "bide open")),
    h("p.quiet", "On a machine without a browser, it prints a link to open here."),
    h(
      "details",
      h("summary", "Use a key instead"),
      form(field("Key", key, "`bide keys create --scope admin` makes one."), "Sign in", useKey),
    ),
  );
}
