import { api, forEditing } from "../core/api.js";
import { number } from "../core/format.js";
import { button } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { h, worded } from "../ui/dom.js";
import { card, meta, row, rows } from "../ui/layout.js";
import { region } from "../ui/region.js";
import { routeFields, routeOf } from "./route-fields.js";

const PURPOSES = {
  chat: ["Chat"],
  automations: ["Automations", "The same as chat."],
  compactor: ["Compactor", "The embedded one, which needs no model and costs nothing."],
};

const SENT = "This model is sent every message, with the last turns and the nearest notes.";

export function routeSettings() {
  function line(purpose, route, options) {
    const [label, otherwise] = PURPOSES[purpose];
    const change = async () => {
      const { value: routes, save } = await forEditing("/routes");
      formDialog(
        `Route for ${label.toLowerCase()}`,
        [
          routeFields(options, routes[purpose], {
            small: purpose !== "chat",
            offer: purpose === "chat" && !routes.compactor,
          }),
          purpose === "compactor" && h("p.hint", SENT),
        ],
        "Save",
        async (values) => {
          await save("PUT", `/routes/${purpose}`, routeOf(values));
          if (values.compactor) await save("PUT", "/routes/compactor", { model: values.compactor });
          await element.refresh();
        },
      );
    };
    const unset = () => api.delete(`/routes/${purpose}`).then(element.refresh);
    const words = route
      ? [
          h("p", h("code", route.model)),
          meta(
            route.base_url,
            `${number(route.context)} tokens of context`,
            route.effort && `${route.effort} effort`,
            route.has_key && "Key saved",
          ),
          route.notice && h("p.hint", worded(route.notice)),
        ]
      : h("p.quiet", otherwise);
    return row(
      [h("strong", label), words],
      route && otherwise && button("Reset", unset, { kind: "small" }),
      button("Change", change, {
        kind: "small",
        key: purpose,
        "aria-label": `Change the route for ${purpose}`,
      }),
    );
  }

  const load = () => Promise.all([api.get("/routes"), api.get("/providers")]);
  const element = region(load, ([routes, options]) =>
    card(
      "Route",
      "The model that it thinks with. Changing it leaves the thread, the memory, the space and the wallet as they are.",
      rows(Object.keys(PURPOSES).map((purpose) => line(purpose, routes[purpose], options))),
    ),
  );
  return element;
}
