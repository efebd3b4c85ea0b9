// The list of what needs a person, with its answers.

import { act } from "./api.js";
import { button, byId, el, once, sync } from "./dom.js";
import { number, sentence } from "./format.js";
import { choose, picked, state } from "./store.js";

const SHOWN = 50;

export function drawAsks() {
  const at = picked();
  const asks = state.board.asks.filter((ask) => at < 0 || ask.project === null || ask.project === at);
  const urgent = asks.filter((ask) => !ask.minor).length;
  byId("needs").hidden = !asks.length;
  byId("needs-count").textContent = asks.length > SHOWN ? `${SHOWN} of ${number(asks.length)}` : String(asks.length);
  document.title = `${urgent ? `(${urgent}) ` : ""}sweepboard`;
  sync(byId("asks"), asks.slice(0, SHOWN), (ask) => `${ask.card} ${ask.why}`, drawAsk);
}

/** @param {Ask} ask */
function drawAsk(ask) {
  const open = () => choose("card", ask.card ?? "");
  const title = ask.title.replace(/^\[(.*?)\]/, "$1");
  const hasAnswer = ask.question || ask.answers.length > 0;
  return el(
    "article",
    { class: ask.minor ? "ask minor" : "ask" },
    el("h3", {}, ask.card ? button(title, open, { class: "link" }) : title),
    el("p", { title: ask.advice }, sentence(ask.why), !hasAnswer && ask.advice && `. ${ask.advice}`),
    ask.read_first ? el("div", { class: "buttons" }, button("Read, then decide", open)) : answers(ask),
  );
}

/**
 * The buttons, or the reply box, that answer `ask`.
 * @param {Ask} ask
 */
export function answers(ask) {
  const post = (/** @type {string} */ text) => act({ act: "answer", card: ask.card, stop: ask.stop, text });
  if (!ask.question) {
    const buttons = ask.answers.map(({ label, comment }, at) =>
      button(label, () => post(comment), { class: at ? "quiet" : "primary", title: `Posts ${comment}` }),
    );
    return buttons.length > 0 && el("div", { class: "buttons" }, ...buttons);
  }
  const reply = el("input", { placeholder: "Your answer", "aria-label": "Your answer", required: true });
  const form = el("form", { class: "buttons" }, reply, el("button", { class: "primary" }, "Reply"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    once(form, () => post(reply.value));
  });
  return form;
}
