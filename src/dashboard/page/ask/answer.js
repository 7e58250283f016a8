// An answer, and how an update changes it. The worker and the windows each keep their own.

/** @import { Problem, Update } from "../types.js" */

/**
 * `summary` is absent until there has been an answer. `readAt` is null while the answer is being kept current.
 * `isPending` means that the question has been asked again, and that nothing has come since.
 * @template [Summary=unknown]
 * @template [Row=unknown]
 * @typedef {{ summary?: Summary, rows: Map<string, Row>, readAt: string | null, problem: Problem | null, isPending: boolean }} Answer
 */

/** @typedef {Omit<Update, "id"> & { isPending?: boolean }} Change */

/** @returns {Answer} */
export const noAnswer = () => ({ rows: new Map(), readAt: null, problem: null, isPending: true });

/** The result is a new object, which shares its rows with the old one. @param {Answer} answer @param {Change} change @returns {Answer} */
export function applied(answer, { summary, rows, isWhole, readAt, problem, isPending = false }) {
  const kept = isWhole ? new Map() : answer.rows;
  for (const [key, row] of Object.entries(rows)) {
    if (row === null) kept.delete(key);
    else kept.set(key, row);
  }
  // A question that is asked anew knows nothing of the answer that is still shown.
  const isOld = summary === null && answer.summary !== undefined && (problem !== null || isPending);
  const oldSince = isOld ? (answer.readAt ?? new Date().toISOString()) : null;
  return { summary: summary ?? answer.summary, rows: kept, readAt: readAt ?? oldSince, problem, isPending };
}

/** Says that the answer is no longer being kept current. @param {Problem | null} problem @returns {Change} */
export const interruption = (problem) => ({ summary: null, rows: {}, isWhole: false, readAt: null, problem, isPending: problem === null });

/** The change that gives a window all that the worker has. @param {Answer} answer @returns {Change} */
export function whole({ summary = null, rows, ...state }) {
  return { ...state, summary, rows: Object.fromEntries(rows), isWhole: summary !== null };
}
