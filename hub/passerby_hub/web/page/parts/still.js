// A camera's still, or why there is none.

import { query, request } from "../api.js";
import { h, show } from "../dom.js";
import { hub } from "../hub.js";
import { icon } from "./icons.js";

/**
 * `draw(image, taken)` gives the element's content. A worker sends stills only while somebody
 * asks for them, so call `refresh` on the result at each poll.
 */
export function still(selector, camera, draw) {
  const element = h(selector, null, icon("cameras"), "No still yet");
  let taken = null;
  let asked = false;

  async function load() {
    const answer = await request(`still${query({ camera })}`);
    if (answer.headers.get("Last-Modified") === taken) return;
    const src = URL.createObjectURL(await answer.blob());
    const image = h("img", { src, alt: `What ${camera} sees` });
    await image.decode().finally(() => URL.revokeObjectURL(src));
    taken = answer.headers.get("Last-Modified");
    show(element, draw(image, taken));
  }

  /** A live camera keeps the still that it has. A replay's never changes. */
  element.refresh = () => {
    if (!hub.status.recorded) load().catch(() => {});
    else if (!asked) load().catch((error) => show(element, icon("warning"), error.message));
    asked = true;
  };
  return element;
}
