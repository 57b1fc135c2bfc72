// Talks to the hub. Addresses are relative, so that a proxy may serve the page under any path.

export class Refusal extends Error {
  /** `facts` are what the hub said beside `detail`. */
  constructor(status, message, facts) {
    super(message);
    Object.assign(this, facts, { status });
  }
}

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(path, options) {
  const answer = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal(0, "The hub does not answer.");
  });
  if (answer.status === 401) location.reload(); // which brings the sign-in page
  if (answer.ok) return answer;
  const { detail, ...facts } = await answer.json().catch(() => ({}));
  const cause =
    answer.status === 413 ? "that file is over 32 MB: scale it down" : (detail?.[0]?.msg ?? detail);
  const text = cause ?? `the hub answered ${answer.status}`;
  const sentence = `${text[0].toUpperCase()}${text.slice(1).replace(/\.?$/, ".")}`;
  throw new Refusal(answer.status, sentence, facts);
}

export const get = async (path, values = {}) => (await request(path + query(values))).json();

export const sending = (method, body) => ({
  method,
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

export async function send(method, path, body) {
  const answer = await request(path, sending(method, body));
  return answer.status === 204 ? null : answer.json();
}
