// The most doubtful pairs, one at a time.

import { get } from "../api.js";
import { h, onSingleClick, showList } from "../dom.js";
import { count } from "../format.js";
import { hub } from "../hub.js";
import { answer } from "../parts/answers.js";
import { pairCard, pairKey } from "../parts/pair.js";
import { empty, heading, region } from "../parts/states.js";

const QUEUE = 100;

export function review(parameters, signal) {
  const skipped = new Set();
  const stage = h(".review");
  const left = h("span.muted");
  let shown = null;
  let saving = false;
  let waiting = false; // for the next pair, so that no key answers one that is on its way out

  async function choose(same) {
    if (!shown || saving || waiting || (same !== null && !hub.status.may_write)) return;
    if (same === null) skipped.add(pairKey(shown));
    saving = true;
    waiting = same === null || (await answer(shown.later, shown.earlier, same));
    saving = false;
    content.refresh();
  }

  const key = (letter, label) => h("span", null, h("kbd", null, letter), label);
  const footer = h(
    ".review-foot",
    null,
    left,
    h(
      "p.keys.muted",
      null,
      hub.status.may_write && [key("S", "same"), key("N", "not the same")],
      key("K", "skip"),
    ),
    h("button", { onclick: onSingleClick(() => choose(null)) }, "Skip"),
  );

  const content = region(
    async () => {
      const all = await get("review", { limit: QUEUE });
      const queue = all.filter((pair) => !skipped.has(pairKey(pair)));
      // News must not swap the pair that is being looked at, while it still needs an answer.
      shown = queue.find((pair) => shown && pairKey(pair) === pairKey(shown)) ?? queue[0];
      waiting = false;
      if (shown) {
        left.textContent =
          all.length === QUEUE
            ? `Over ${queue.length - 1} pairs to go`
            : `${count(queue.length, "pair")} to go`;
        return [showList(stage, [shown], (pair) => pairCard(pair, choose), pairKey), footer];
      }
      const again = h(
        "button",
        { onclick: () => (skipped.clear(), content.refresh()) },
        "Look at them again",
      );
      return all.length
        ? empty(
            "review",
            "That was the last one",
            `You skipped ${count(all.length, "pair")}.`,
            again,
          )
        : empty(
            "review",
            "Nothing to review",
            "Pairs that the hub is unsure of come here. Once you have answered some, ",
            h("code", null, "passerby calibrate"),
            " learns from them.",
          );
    },
    signal,
    "edit",
  );
  hub.addEventListener("change", () => stage.isConnected || content.refresh(), { signal });

  const KEYS = { s: true, n: false, k: null };
  const press = (event) => {
    const letter = event.key.toLowerCase();
    if (
      letter in KEYS &&
      !document.querySelector("dialog") &&
      !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)
    )
      choose(KEYS[letter]);
  };
  addEventListener("keydown", press, { signal });

  return [
    heading("Review", "The pairs that the hub is least sure of. Your answer takes effect at once."),
    content,
  ];
}
