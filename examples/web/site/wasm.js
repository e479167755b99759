// The other side of `src/host.rs`. It runs in a browser and under node.

/**
 * Calls an export in an instance of its own, since one that has trapped cannot be used again.
 *
 * @param {WebAssembly.Module} module
 * @param {string} name
 * @param {string[]} texts The arguments.
 * @param {(topic: string, text: string) => void} receive Gets all that the module sends.
 * @throws {Error} If it panics, overflows the stack or otherwise traps.
 */
export function call(module, name, texts, receive) {
  const encoded = texts.map((text) => new TextEncoder().encode(text));
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** @type {string | undefined} */
  let panic;

  /**
   * An address arrives with a sign, and a view ends when the memory grows.
   *
   * @param {number} start
   * @param {number} length
   */
  const bytes = (start, length) => new Uint8Array(memory.buffer, start >>> 0, length);

  const host = {
    seconds: () => performance.now() / 1000,
    argument_count: () => encoded.length,
    /** @type {(index: number) => number} */
    argument_len: (index) => encoded[index].length,
    /** @type {(index: number, to: number) => void} */
    copy_argument: (index, to) => bytes(to, encoded[index].length).set(encoded[index]),
    /** @type {(topicAt: number, topicLength: number, textAt: number, textLength: number) => void} */
    send(topicAt, topicLength, textAt, textLength) {
      const topic = decoder.decode(bytes(topicAt, topicLength));
      const text = decoder.decode(bytes(textAt, textLength));
      if (topic === "panic") panic = text;
      else receive(topic, text);
    },
  };
  const { exports } = new WebAssembly.Instance(module, { host });
  const memory = /** @type {WebAssembly.Memory} */ (exports.memory);
  try {
    /** @type {() => void} */ (exports[name])();
  } catch (cause) {
    throw new Error(`The WebAssembly module has crashed: ${panic ?? cause}`, { cause });
  }
}

/** @typedef {Record<string, string[] | undefined>} Topics */

/**
 * Calls an export, and returns all that it has sent under each topic.
 *
 * @param {WebAssembly.Module} module
 * @param {string} name
 * @param {string[]} texts
 * @returns {Topics}
 */
export function gather(module, name, ...texts) {
  /** @type {Topics} */
  const topics = {};
  call(module, name, texts, (topic, text) => (topics[topic] ??= []).push(text));
  return topics;
}
