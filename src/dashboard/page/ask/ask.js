// The one way to ask. A view calls `ask` each time it is drawn, and gets the last answer. The first call sends the question,
// and every update draws the page again.
//
// A question that is no longer drawn stays open for a while, so that going back to a view costs no member a list. After
// that its answer is kept, and is shown with its age until a new one has come.

/** @import { Answers, Inquiry, Question } from "../types.js" */
/** @import { Answer } from "./answer.js" */
/** @import { WindowMessage } from "./worker.js" */
import { scope } from "../address.js";
import { redraw } from "../draw/frame.js";
import { applied, interruption, noAnswer } from "./answer.js";
import { connect } from "./connection.js";

/**
 * @template {keyof Answers} Topic
 * @typedef {Answer<Answers[Topic]["summary"], Answers[Topic]["row"]>} AnswerTo
 */

const LINGER_MILLISECONDS = 60_000;
const MAX_LINGERING = 12;
const MAX_KEPT = 40;

/** In the order of their last use. @type {Map<string, { answer: Answer, question: Question, isOpen: boolean, usedAt: number }>} */
const entries = new Map();
/** The keys of the questions that the page shows. @type {Set<string>} */
const shown = new Set();
/** @type {(message: WindowMessage) => void} */
let post = () => {};

export async function startAsking() {
  post = await connect((key, change) => {
    const entry = entries.get(key);
    if (!entry?.isOpen) return;
    entry.answer = applied(entry.answer, change);
    if (shown.has(key)) redraw();
  });
  setInterval(closeUnused, LINGER_MILLISECONDS / 10);
}

/** To be called before the page is described. */
export function forgetShown() {
  for (const [key, entry] of entries) if (shown.has(key)) entry.usedAt = Date.now();
  shown.clear();
}

/**
 * @template {keyof Answers} Topic
 * @param {Topic} topic
 * @param {Extract<Question, { topic: Topic }>["parameters"]} parameters
 * @param {Partial<Omit<Inquiry, "question">>} [otherScope] What is to differ from the address's clusters and moment.
 * @returns {AnswerTo<Topic>}
 */
export function ask(topic, parameters, otherScope) {
  const question = /** @type {Question} */ ({ topic, parameters });
  const key = JSON.stringify({ question, ...scope(), ...otherScope });
  const entry = entries.get(key) ?? { answer: noAnswer(), question, isOpen: false, usedAt: 0 };
  entries.delete(key);
  entries.set(key, entry);
  shown.add(key);
  if (!entry.isOpen) {
    entry.isOpen = true;
    post({ action: "ask", key });
    // The page's other questions are known by then.
    queueMicrotask(closeUnused);
  }
  return /** @type {AnswerTo<Topic>} */ (entry.answer);
}

/** Asks again now what is shown, and what is not when it is next shown. @param {(question: Question, answer: Answer) => boolean} isWanted */
export function refresh(isWanted) {
  for (const [key, { question, answer, isOpen }] of entries) {
    if (!isOpen || !isWanted(question, answer)) continue;
    if (shown.has(key)) post({ action: "refresh", key });
    else close(key);
  }
}

/** @param {string} key */
function close(key) {
  const entry = entries.get(key);
  if (!entry?.isOpen) return;
  entry.isOpen = false;
  entry.answer = applied(entry.answer, interruption(null));
  post({ action: "withdraw", key });
}

function closeUnused() {
  const unused = [...entries].filter(([key]) => !shown.has(key)).reverse();
  for (const [index, [key, { usedAt }]] of unused.entries()) {
    if (index >= MAX_LINGERING || Date.now() - usedAt > LINGER_MILLISECONDS) close(key);
    if (index >= MAX_KEPT) entries.delete(key);
  }
}
