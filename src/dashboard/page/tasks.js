// Background tasks that run until an AbortSignal stops them.

import { ApiError } from "./api.js";

const MAX_RETRY_AFTER_SECONDS = 60;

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

/** @param {unknown} error @param {AbortSignal} signal */
export function honourRetryAfter(error, signal) {
  return pause(error instanceof ApiError ? 1000 * Math.min(error.retryAfter, MAX_RETRY_AFTER_SECONDS) : 0, signal);
}

/**
 * Runs `work` again and again, with a pause between runs, which a Retry-After lengthens. It stops while the tab is
 * hidden: a browser has only six connections to one server, and the watches of a few forgotten tabs would take them all.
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
    try {
      if (!document.hidden) await work(round);
    } catch (error) {
      if (!round.aborted) failed(error);
      await honourRetryAfter(error, round);
    }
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
