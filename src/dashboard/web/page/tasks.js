// Background tasks that run until an AbortSignal stops them.

/** Resolves after the time, or as soon as the signal aborts. @param {number} milliseconds @param {AbortSignal} signal */
export function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve(undefined);
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", end);
  });
}

/**
 * Runs `work` again and again, with a pause between runs. It stops while the tab is hidden: a browser has only six
 * connections to one server, and the watches of a few forgotten tabs would take them all.
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 * @param {(signal: AbortSignal) => Promise<void>} work
 * @param {(error: unknown) => void} failed
 */
export async function repeat(signal, milliseconds, work, failed) {
  while (!signal.aborted) {
    const visibility = new AbortController();
    const round = AbortSignal.any([signal, visibility.signal]);
    document.addEventListener("visibilitychange", () => visibility.abort(), { signal: round });
    if (!document.hidden) await work(round).catch((error) => round.aborted || failed(error));
    await pause(milliseconds, round);
    visibility.abort();
  }
}

/**
 * Returns a function that runs one task at a time. A new key aborts the old task and starts the new one; the same key
 * does nothing.
 * @param {AbortSignal} signal
 */
export function keyedTask(signal) {
  let running = new AbortController();
  /** @type {string | undefined} */
  let current;
  /** @param {unknown[]} key @param {(signal: AbortSignal) => void} start */
  return (key, start) => {
    if (JSON.stringify(key) === current) return;
    current = JSON.stringify(key);
    running.abort();
    running = new AbortController();
    start(AbortSignal.any([signal, running.signal]));
  };
}
