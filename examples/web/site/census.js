// The table of live objects.

import { find, size } from "./dom.js";

/** @param {string} census As `src/watch.rs` sends it, the largest type first. */
export function showCensus(census) {
  const body = find("census", HTMLTableSectionElement);
  const types = census ? census.split("\n").map((line) => line.split("\t")) : [];
  const total = types.reduce((sum, [, bytes]) => sum + Number(bytes), 0);
  body.replaceChildren();
  for (const [objects, bytes, name] of types) {
    const row = body.insertRow();
    const shortName = name.replaceAll(/\w+::|<'_>|'_, /g, "");
    for (const text of [shortName, Number(objects).toLocaleString(), size(Number(bytes))]) {
      row.insertCell().textContent = text;
    }
    row.title = name;
    row.style.setProperty("--share", `${(Number(bytes) / total) * 100}%`);
  }
}
