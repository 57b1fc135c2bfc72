// What the page knows of the hub. It fires "status" at each poll, "change" when there is any news,
// and "edit" when an operator, here or elsewhere, has answered, marked or forgotten someone.

import { request } from "./api.js";

const POLL_MS = 3000;
const PATIENCE_MS = 8000; // a cut network gives no error of its own for minutes
const RENEWAL_MS = 86400e3; // of the cookie of a display that is never reloaded
const CALM_MS = 400; // between two "change"s, however busy the site

export const hub = Object.assign(new EventTarget(), { status: null, connected: true });
let stream = null;
let calming = null;
let changedMeanwhile = false;

function changed() {
  changedMeanwhile = calming !== null;
  if (changedMeanwhile) return;
  hub.dispatchEvent(new Event("change"));
  calming = setTimeout(() => {
    calming = null;
    if (changedMeanwhile) changed();
  }, CALM_MS);
}

/** A hidden tab lets go of its stream: a browser has only six connections for each host. */
export async function poll() {
  if (document.hidden && hub.status) return stream?.close();
  const status = await request("status", { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((answer) => answer.json())
    .catch(() => null);
  const [before, wasConnected] = [hub.status, hub.connected];
  Object.assign(hub, { status: status ?? before, connected: status !== null });
  if (hub.connected && (!stream || stream.readyState === EventSource.CLOSED)) {
    stream = new EventSource(
      `api/stream?after=${hub.status.seq}&type=match&type=correction&type=forgotten`,
    );
    stream.onmessage = ({ data }) => (JSON.parse(data).type === "forgotten" ? poll() : changed());
    stream.onerror = () => stream.close(); // the next poll opens another
  }
  hub.dispatchEvent(new Event("status"));
  if (!status || !before) return;
  const edited = !wasConnected || before.edits !== status.edits;
  if (edited) hub.dispatchEvent(new Event("edit"));
  if (edited || before.seq !== status.seq) changed();
}

export function watchHub() {
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
  setInterval(() => fetch("./", { method: "HEAD" }).catch(() => {}), RENEWAL_MS);
  return poll();
}
