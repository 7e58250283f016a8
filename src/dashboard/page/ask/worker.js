// The shared worker. It holds the browser's one connection to the page's server, and asks each question once, however many
// windows want its answer. A question is known by its JSON.

/** @import { Problem, Update } from "../types.js" */
/** @import { Answer, Change } from "./answer.js" */
import { applied, interruption, noAnswer, whole } from "./answer.js";

/**
 * `lock` is the name of a lock that the window holds for as long as it exists.
 * @typedef {{ token: string, lock: string } | { action: "ask" | "refresh" | "withdraw", key: string }} WindowMessage
 * @typedef {{ id: number, key: string, windows: Set<MessagePort>, answer: Answer }} Question
 */

const FIRST_DELAY_MILLISECONDS = 100;
const MIN_DELAY_MILLISECONDS = 500;
const MAX_DELAY_MILLISECONDS = 8000;
/** The server sends something every five seconds. */
const MAX_SILENCE_MILLISECONDS = 15_000;
const UNAUTHENTICATED = 4401;
const NOT_SIGNED_IN = { code: 401, message: "Open the address that kubefan ui printed. It holds this run's token." };
const CLOSED = { code: 0, message: "The page's server does not answer. Is kubefan ui still running?" };
const SILENT = { code: 0, message: "The page's server has fallen silent." };

/** @type {Map<string, Question>} */
const questions = new Map();
/** @type {Map<number, Question>} */
const byId = new Map();
let lastId = 0;
/** @type {WebSocket | undefined} */
let socket;
/** Why there is no connection. @type {Problem | null} */
let disconnection = null;
let delay = MIN_DELAY_MILLISECONDS;

/** @param {string} token */
function connect(token) {
  const opened = new WebSocket(`ws://${location.host}/socket`);
  socket = opened;
  let hasWorked = false;
  /** @param {Problem} problem */
  const end = (problem) => {
    clearTimeout(silence);
    opened.onmessage = opened.onclose = null;
    opened.close();
    // Chromium closes the socket whenever the only window loads another address, so one break is no fault yet.
    const isFirstBreak = hasWorked && problem === CLOSED;
    disconnection = isFirstBreak ? null : problem;
    for (const question of questions.values()) publish(question, interruption(disconnection));
    setTimeout(() => connect(token), isFirstBreak ? FIRST_DELAY_MILLISECONDS : delay);
    delay = Math.min(2 * delay, MAX_DELAY_MILLISECONDS);
  };
  let silence = setTimeout(end, MAX_SILENCE_MILLISECONDS, SILENT);

  opened.onopen = () => {
    opened.send(token);
    for (const question of questions.values()) send(question);
  };
  opened.onmessage = ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(end, MAX_SILENCE_MILLISECONDS, SILENT);
    if (disconnection) for (const question of questions.values()) publish(question, interruption(null));
    disconnection = null;
    hasWorked = true;
    delay = MIN_DELAY_MILLISECONDS;
    /** @type {Update | null} */
    const update = JSON.parse(data);
    const question = update && byId.get(update.id);
    if (question) publish(question, update);
  };
  opened.onclose = ({ code, reason }) => end(code === UNAUTHENTICATED ? NOT_SIGNED_IN : reason ? { code: 0, message: reason } : CLOSED);
}

/** @param {string} text */
function transmit(text) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(text);
}

/** A new id keeps late updates of an earlier asking out. @param {Question} question */
function send(question) {
  withdraw(question);
  question.id = ++lastId;
  byId.set(question.id, question);
  transmit(`{"id":${question.id},"inquiry":${question.key}}`);
}

/** @param {Question} question */
function withdraw({ id }) {
  if (byId.delete(id)) transmit(JSON.stringify({ id }));
}

/** @param {Question} question @param {Change} change */
function publish(question, change) {
  question.answer = applied(question.answer, change);
  for (const port of question.windows) port.postMessage({ key: question.key, change });
}

/** @param {Question} question */
function refresh(question) {
  publish(question, interruption(disconnection));
  send(question);
}

/** @param {MessagePort} port @param {string} key */
function join(port, key) {
  const known = questions.get(key);
  const question = known ?? { id: 0, key, windows: new Set(), answer: noAnswer() };
  questions.set(key, question);
  question.windows.add(port);
  if (known) port.postMessage({ key, change: whole(known.answer) });
  // A window that comes later must not take an old answer for a new one.
  const { readAt, problem, isPending } = question.answer;
  if (!known || ((readAt || problem) && !isPending)) refresh(question);
}

/** @param {MessagePort} port @param {Question} question */
function leave(port, question) {
  question.windows.delete(port);
  if (question.windows.size > 0) return;
  questions.delete(question.key);
  withdraw(question);
}

/** @param {MessagePort} port @param {WindowMessage} message */
function receive(port, message) {
  if ("token" in message) {
    if (!socket) connect(message.token);
    // A port does not say when its window has gone, but its lock becomes free.
    navigator.locks.request(message.lock, () => questions.forEach((question) => leave(port, question)));
    return;
  }
  const question = questions.get(message.key);
  if (message.action === "ask") join(port, message.key);
  else if (question && message.action === "refresh") refresh(question);
  else if (question) leave(port, question);
}

addEventListener("connect", (event) => {
  const [port] = /** @type {MessageEvent} */ (event).ports;
  if (port) port.onmessage = ({ data }) => receive(port, data);
});
