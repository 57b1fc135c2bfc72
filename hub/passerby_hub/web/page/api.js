// Talks to the hub. Addresses are relative, so that a proxy may serve the page under any path.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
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
  const { detail } = await answer.json().catch(() => ({}));
  const cause =
    answer.status === 413 ? "that file is over 32 MB: scale it down" : (detail?.[0]?.msg ?? detail);
  const text = cause ?? `the hub answered ${answer.status}`;
  throw new Refusal(answer.status, `${text[0].toUpperCase()}${text.slice(1).replace(/\.?$/, ".")}`);
}

export const get = async (path, values = {}) => (await request(path + query(values))).json();

export async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const answer = await request(path, { method, headers, body: JSON.stringify(body) });
  return answer.status === 204 ? null : answer.json();
}
