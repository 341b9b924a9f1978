// Requests to the server. The token, if one is needed, lives as long as the tab.
//
// A request that changes nothing is repeated until the server answers or its screen is left.

const RETRY_MILLISECONDS = [300, 700, 1500, 3000];
const GATEWAY_STATUSES = [502, 503, 504]; // A proxy answers for a server that it cannot reach.

export const modelPath = (name) => `api/models/${encodeURIComponent(name)}`;
export const keepToken = (token) => sessionStorage.setItem("token", token);
export const hasToken = () => sessionStorage.getItem("token") !== null;

export function signOut() {
  sessionStorage.removeItem("token");
  dispatchEvent(new Event("signedout"));
}

let screen = new AbortController();

/** Ends the reading of the screen that is left, and returns the signal of the next one. */
export function leaveScreen() {
  screen.abort();
  screen = new AbortController();
  return screen.signal;
}

let status;
export const serverStatus = async () => (status ??= await get("health"));

const isGiven = (value) => value !== "" && value !== undefined && value !== null;
const pairsOf = (fields) =>
  Object.entries(fields).flatMap(([name, given]) =>
    [given]
      .flat()
      .filter(isGiven)
      .map((value) => [name, value]),
  );

/** The path with these parameters. Empty ones are left out; an array repeats its name. */
export function withQuery(path, query = {}) {
  const search = new URLSearchParams(pairsOf(query)).toString();
  return search ? `${path}${path.includes("?") ? "&" : "?"}${search}` : path;
}

/**
 * The response, or an error with the server's `status`, `code`, `fields` and `suggested`.
 * Set `repeatable` for a POST that changes nothing. `json` is sent as the body.
 */
export async function request(path, { method = "GET", repeatable = method === "GET", json, body } = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  if (json !== undefined) [headers["Content-Type"], body] = ["application/json", JSON.stringify(json)];
  const signal = repeatable ? screen.signal : undefined;
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(path, { method, headers, body, signal }).catch(() => null);
    signal?.throwIfAborted();
    if (response && !GATEWAY_STATUSES.includes(response.status)) {
      showConnection(true);
      if (response.ok) return response;
      throw await refusal(response);
    }
    if (!repeatable) throw unanswered(body);
    showConnection(false);
    await pause(RETRY_MILLISECONDS[attempt] ?? RETRY_MILLISECONDS.at(-1));
  }
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

function showConnection(isUp) {
  const [banner, text] = [document.querySelector("#connection"), "No connection to the server. Trying again…"];
  if (isUp || !banner.textContent) banner.textContent = isUp ? "" : text;
}

function unanswered(body) {
  const file = body instanceof FormData ? " If a file has changed since you chose it, choose it again." : "";
  const message = `The server did not answer, so this may not have been done. Check, then try again.${file}`;
  return Object.assign(new Error(message), { code: "no-answer" });
}

async function refusal(response) {
  const { status } = response;
  const { error, ...facts } = await response.json().catch(() => ({}));
  if (status === 401 && hasToken()) signOut();
  return Object.assign(new Error(error ?? `The server answered with status ${status}.`), { status, ...facts });
}

export const get = async (path, query) => (await request(withQuery(path, query))).json();

/** Send JSON, and return the answer's, if it has any. */
export async function send(method, path, json, options = {}) {
  const response = await request(path, { method, json, ...options });
  return response.status === 204 ? null : response.json();
}

/** Send fields and files as a form, and return the response. Empty fields are left out. */
export async function post(path, fields, options = {}) {
  const [body, pairs, { max_upload }] = [new FormData(), pairsOf(fields), await serverStatus()];
  if (pairs.reduce((bytes, [, value]) => bytes + (value.size ?? 0), 0) > max_upload * 1e6) {
    throw new Error(`This server takes up to ${max_upload} MB. Send the file as a zip.`);
  }
  for (const [name, value] of pairs) body.append(name, value);
  return request(path, { method: "POST", body, ...options });
}

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Save what a request answers as a file. A plain link would not carry the token. */
export const download = async (path, name, options) => save(await (await request(path, options)).blob(), name);
