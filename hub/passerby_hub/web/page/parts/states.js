// What a view shows around its content: a heading, loading, emptiness, failure, and brief notices.

import { h, show, showList } from "../dom.js";
import { hub, poll } from "../hub.js";
import { icon } from "./icons.js";

const NOTICE_MS = 8000;
let noticeTimer = null;

export const heading = (title, line, ...controls) =>
  h(
    "header.heading",
    null,
    h("", null, h("h1", null, title), h("p.muted", null, line)),
    h(".controls", null, controls),
  );

export const empty = (picture, title, ...advice) =>
  h(".empty", null, icon(picture), h("h2", null, title), h("p", null, advice));

/** Fills `parent` with a link for each label that has an address. */
export const pagingLinks = (parent, addresses) =>
  showList(
    parent,
    Object.entries(addresses).filter(([, href]) => href),
    ([label, href]) => h("a.button", { href }, label),
  );

/**
 * A region that shows what `load` returns, now and at each of the hub's `on` events, until `signal`
 * says that the view was left. Loads never overlap, so an old answer cannot cover a newer one.
 */
export function region(load, signal, on = "change") {
  const element = h(
    ".region",
    { "aria-busy": "true" },
    h(".loading", { role: "status" }, "Loading…"),
  );
  let running = false;
  let wanted = false;
  let loaded = false;
  let missed = false; // a load found the hub away
  element.refresh = async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted && !signal.aborted) {
      wanted = false;
      try {
        show(element, await load());
        [loaded, missed] = [true, false];
      } catch (error) {
        if (error.status === undefined) reportError(error);
        missed = error.status === 0 || error.status >= 500;
        if (loaded && error.status === 0) continue; // the banner says so; keep what we have
        const isUsersToMend = error.status >= 400 && error.status < 500;
        const way = isUsersToMend
          ? h("a.button", { href: "#/search" }, "Go to search")
          : h("button", { onclick: element.refresh }, "Try again");
        show(
          element,
          empty(
            "warning",
            error.status === 404 ? "Not here" : "That did not work",
            error.message,
            way,
          ),
        );
      }
    }
    running = false;
    element.ariaBusy = "false";
    element.dispatchEvent(new Event("loaded", { bubbles: true }));
  };
  if (on) hub.addEventListener(on, element.refresh, { signal });
  hub.addEventListener("status", () => missed && hub.connected && element.refresh(), { signal });
  element.refresh();
  return element;
}

export function notice(content, { failed = false, lasts = false } = {}) {
  const toast = document.querySelector("#toast");
  show(toast, h(failed ? "p.failed" : "p", null, content));
  clearTimeout(noticeTimer);
  if (!lasts) noticeTimer = setTimeout(() => show(toast), NOTICE_MS);
}

/**
 * Runs an operator's action and says how it went: `done` is the notice, or makes it from the
 * result. Resolves to whether it worked. An action that returns false was called off.
 */
export async function act(action, done) {
  try {
    const result = await action();
    if (result !== false) notice(typeof done === "function" ? done(result) : done);
    return result !== false;
  } catch (error) {
    notice(error.message, { failed: true });
    return false;
  } finally {
    poll();
  }
}

/** Resolves to whether the user pressed `confirm`. Without one, the dialog only informs. */
export function dialog(title, body, confirm) {
  const buttons = [
    h("button", { value: "", autofocus: true }, confirm ? "Cancel" : "Close"),
    confirm && h("button.danger.solid", { value: "yes" }, confirm),
  ];
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", null, title),
    body,
    h(".controls", null, buttons),
  );
  const element = document.body.appendChild(h("dialog", { "aria-label": title }, form));
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "yes");
    };
  });
}
