/** The characters of output that are kept. An endless script must not fill the page. */
const KEPT = 20_000;

/**
 * Adds text to a script's output, and leaves out the oldest.
 *
 * @param {string} output
 * @param {string} text
 * @param {number} slack How much more to keep for now, so that many small texts are not each a copy.
 */
export function append(output, text, slack = 0) {
  output += text;
  return output.length > KEPT + slack ? `[earlier output left out]\n${output.slice(-KEPT)}` : output;
}
