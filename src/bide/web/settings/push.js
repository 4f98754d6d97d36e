import { api, path } from "../core/api.js";
import { counted } from "../core/format.js";
import { button, checkbox, field, input } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, meta, row, rows, when } from "../ui/layout.js";
import { notice, toast } from "../ui/notices.js";
import { region } from "../ui/region.js";
import { worded } from "../ui/words.js";

export function pushSettings() {
  function add() {
    const fields = [
      field(
        "Apprise URL",
        input("url", "", { required: true, autocapitalize: "off", spellcheck: "false" }),
        "Such as `ntfys://my-topic` or `tgram://TOKEN/CHAT`. It is never shown again.",
      ),
      field("Name", input("name", "", { placeholder: "My phone" })),
      checkbox("brief", "Send only that there is a message", false, {
        hint: "The service then never sees the words.",
      }),
    ];
    formDialog("Add a service", fields, "Add", async ({ url, name, brief }) => {
      await api.post("/push", { url, name: name || null, brief: Boolean(brief) });
      await element.refresh();
    });
  }

  function line(target) {
    const name = target.name ?? target.service;
    const test = async () => {
      const { delivered, error } = await api.post(path`/push/${target.id}/test`);
      toast(delivered ? "The service took the trial message." : worded(error));
      await element.refresh();
    };
    const remove = () =>
      confirmDialog(`Remove ${name}?`, h("p", "What is waiting for it is dropped."), "Remove", () =>
        api.delete(path`/push/${target.id}`).then(element.refresh),
      );
    const about = meta(
      target.name && target.service,
      target.brief && "Without the words",
      target.sent_at ? ["Last sent ", when(target.sent_at)] : "Nothing sent yet",
      target.waiting > 0 && `${counted(target.waiting, "message")} waiting`,
    );
    return row(
      [h("strong", { dir: "auto" }, name), about, target.error && notice(target.error)],
      button("Test", test, { kind: "small", key: `test ${target.id}` }),
      button("Remove", remove, { kind: "small wary" }),
    );
  }

  const element = region(
    () => api.get("/push"),
    (targets) =>
      card(
        "Push",
        "Reminders, alerts and holds can go to your phone: by ntfy, Telegram, Signal, email and many more.",
        targets.length
          ? rows(targets.map(line))
          : h("p.quiet", "None is set, so they wait in the chat for your next visit."),
        h(".actions", button("Add a service", add, { kind: "primary", symbol: "plus", key: "add" })),
      ),
  );
  return element;
}
