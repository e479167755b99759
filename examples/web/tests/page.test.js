// The page in Chromium, as `serve` serves it. CHROMIUM is the browser's path.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { collectors } from "./modules.js";

/** @param {import("node:test").TestContext} t */
async function serve(t) {
  const server = spawn(fileURLToPath(new URL("../serve", import.meta.url)), ["0"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  t.after(() => server.kill());
  for await (const line of createInterface(server.stdout)) {
    const address = line.match(/http:\/\/127\.0\.0\.1:\d+/);
    if (address) return address[0];
  }
  throw new Error("`serve` has failed. Run it to see why.");
}

test("the page runs scripts, shows the heap, and survives what they do", async (t) => {
  const address = await serve(t);
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  /** @type {Error[]} */
  const uncaught = [];
  page.on("pageerror", (error) => uncaught.push(error));
  await page.goto(address);

  /** @type {(id: string, text: string | RegExp) => Promise<void>} */
  const expect = (id, hasText) => page.locator(`#${id}`).filter({ hasText }).waitFor();
  /** @param {string} source */
  const start = async (source) => {
    await page.fill("#source", source);
    await page.click("#run");
  };
  /** @param {string} source */
  const run = async (source) => {
    await start(source);
    await expect("status", /Finished|Failed/);
    return { output: await page.textContent("#output"), error: String(await page.textContent("#error")) };
  };
  /** @param {string} name */
  const sample = async (name) => {
    await page.fill("#source", "");
    await page.selectOption("#sample", name);
    await page.waitForFunction("document.getElementById('source').value");
    return page.inputValue("#source");
  };

  await expect("status", "Ready");
  assert.deepEqual(
    await page.locator("#collector option").allTextContents(),
    collectors.map((it) => it.name),
  );

  // The first sample is endless, so all this is seen while it runs.
  await page.click("#run");
  await expect("census", "Instance");
  await expect("young-cycles", /[1-9]/);
  await expect("moved", /iB/);
  await expect("output", "1");
  assert.ok(await page.locator("#old").evaluate((path) => path.getBoundingClientRect().height > 1));
  await page.click("#stop");
  await expect("status", "Stopped");

  const markup = "<img src=x onerror=document.title=1>";
  assert.deepEqual(await run(`print "${markup}";`), { output: `${markup}\n`, error: "" });
  assert.equal(await page.locator("img").count(), 0);
  assert.ok((await run(`print 1 "${markup}";`)).error.includes(markup));
  assert.deepEqual([await page.locator("img").count(), await page.title()], [0, "Lox on chromagc"]);

  await start('while (true) print "again";');
  await expect("output", "left out");
  await page.click("#stop");
  assert.ok(String(await page.textContent("#output")).length < 30_000);

  assert.match((await run(await sample("recursion"))).error, /^Stack overflow/);
  assert.match((await run("fun f() {".repeat(5000))).error, /Can't nest/);
  await page.selectOption("#collector", "epsilon");
  await page.selectOption("#limit", "16m");
  assert.match((await run(await sample("leak"))).error, /out of memory/);
  assert.equal(await page.textContent("#young-cycles"), "0");
  for (const name of ["trees", "strings"]) assert.match(await sample(name), /clock\(\)/);

  // No script is known to trap, so one worker gets a module whose `run_lox` is the instruction `unreachable`.
  await page.evaluate(() => {
    const trap = "\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x02\x01\0\x07\x0b\x01\x07run_lox\0\0\x0a\x05\x01\x03\0\0\x0b";
    const [module, post] = [new WebAssembly.Module(new TextEncoder().encode(trap)), Worker.prototype.postMessage];
    Worker.prototype.postMessage = function (/** @type {object} */ message) {
      Worker.prototype.postMessage = post;
      this.postMessage({ ...message, module });
    };
  });
  assert.match((await run("print 1;")).error, /has crashed: .*unreachable/);
  assert.deepEqual(await run("print 6 * 7;"), { output: "42\n", error: "" });
  assert.deepEqual(uncaught, []);
});
