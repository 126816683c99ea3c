#!/usr/bin/env node
// Starts the hubhand binary that npm installed for this platform.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findProgram() {
  const name = `hubhand-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/hubhand`);
  } catch {
    return fail(
      `${name} is not installed. hubhand runs on Linux and macOS, on x64 and arm64. There, install it again without --omit=optional.`,
    );
  }
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
// hubhand saves its work on a signal, so this process must pass it on and wait.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`hubhand did not start: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
