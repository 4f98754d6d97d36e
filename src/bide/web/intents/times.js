/** An intent's times are in its own zone, as its schedule is. */

import { moment } from "../core/format.js";
import { localZone, usable, zoneLabel } from "../core/zones.js";
import { h } from "../ui/dom.js";
import { meta } from "../ui/layout.js";

/** Names the zone, and gives the first time on this browser's clock too if that differs. */
export function nextRuns({ next_runs: runs, timezone }) {
  const zone = usable(timezone);
  const [there, here] = [moment(runs[0], zone), moment(runs[0])];
  const local = there !== here && ` Here, in ${zoneLabel(localZone())}, the first is: ${here}.`;
  return [meta(...runs.map((run) => moment(run, zone))), h("p.hint", inZone(zone), local)];
}

export const inZone = (zone) => `Times are in ${zoneLabel(zone)}.`;
