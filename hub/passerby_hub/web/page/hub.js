// What the page knows of the hub. Fires "status" at each look, and "change" when there is news.

import { request } from "./api.js";

const LOOK_MS = 3000;
const PATIENCE_MS = 8000; // a cut network gives no error of its own for minutes
const CALM_MS = 400; // between two "change"s, however busy the site

export const hub = Object.assign(new EventTarget(), { status: null, connected: true });
let stream = null;
let calming = null;
let changedMeanwhile = false;

export function changed() {
  changedMeanwhile = calming !== null;
  if (changedMeanwhile) return;
  hub.dispatchEvent(new Event("change"));
  calming = setTimeout(() => {
    calming = null;
    if (changedMeanwhile) changed();
  }, CALM_MS);
}

/** A hidden tab lets go of its stream: a browser has only six connections for each host. */
async function look() {
  if (document.hidden && hub.status) return stream?.close();
  const before = hub.status;
  const wasConnected = hub.connected;
  try {
    hub.status = await (
      await request("status", { signal: AbortSignal.timeout(PATIENCE_MS) })
    ).json();
    hub.connected = true;
  } catch {
    hub.connected = false;
  }
  if (hub.connected && (!stream || stream.readyState === EventSource.CLOSED)) {
    stream = new EventSource(
      `api/stream?after=${hub.status.seq}&type=match&type=correction&type=forgotten`,
    );
    stream.onmessage = changed;
    stream.onerror = () => stream.close(); // the next look opens another
  }
  hub.dispatchEvent(new Event("status"));
  if (hub.connected && (!wasConnected || (before && before.seq !== hub.status.seq))) changed();
}

export function watchHub() {
  setInterval(look, LOOK_MS);
  document.addEventListener("visibilitychange", look);
  return look();
}
