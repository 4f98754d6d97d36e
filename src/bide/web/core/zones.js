/** Time zones by their present names. Some browsers still give the old ones. */

const RENAMED = {
  "Africa/Asmera": "Africa/Asmara",
  "America/Buenos_Aires": "America/Argentina/Buenos_Aires",
  "America/Catamarca": "America/Argentina/Catamarca",
  "America/Coral_Harbour": "America/Atikokan",
  "America/Cordoba": "America/Argentina/Cordoba",
  "America/Godthab": "America/Nuuk",
  "America/Indianapolis": "America/Indiana/Indianapolis",
  "America/Jujuy": "America/Argentina/Jujuy",
  "America/Louisville": "America/Kentucky/Louisville",
  "America/Mendoza": "America/Argentina/Mendoza",
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Atlantic/Faeroe": "Atlantic/Faroe",
  "Europe/Kiev": "Europe/Kyiv",
  "Pacific/Enderbury": "Pacific/Kanton",
  "Pacific/Ponape": "Pacific/Pohnpei",
  "Pacific/Truk": "Pacific/Chuuk",
};

export const zoneName = (zone) => RENAMED[zone] ?? zone;

export const localZone = () => zoneName(Intl.DateTimeFormat().resolvedOptions().timeZone);

/** The zone, or UTC in place of one that this browser does not know. */
export function usable(zone) {
  try {
    new Intl.DateTimeFormat("en", { timeZone: zone });
    return zoneName(zone);
  } catch {
    return "UTC";
  }
}

export const zoneLabel = (zone) => zone.replaceAll("_", " ");

/** The choices of a `select`. `present` is among them, whether or not this browser knows it. */
export function zoneChoices(present) {
  const zones = [present ?? "UTC", ...Intl.supportedValuesOf("timeZone")].map(zoneName).sort();
  return Object.fromEntries(["UTC", ...zones].map((zone) => [zone, zoneLabel(zone)]));
}
