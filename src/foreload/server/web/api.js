// Requests to the server. The token, if one is needed, lives as long as the tab.

export const modelPath = (name) => `api/models/${encodeURIComponent(name)}`;
export const keepToken = (token) => sessionStorage.setItem("token", token);
export const hasToken = () => sessionStorage.getItem("token") !== null;
export const status = await (await fetch("health")).json();

export async function request(path, options = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error(
      "The server did not answer. Check that it is running; if the file has changed since you " +
        "chose it, choose it again.",
    );
  });
  if (response.ok) return response;
  if (response.status === 401) {
    sessionStorage.removeItem("token");
    throw Object.assign(new Error("That is not the server's token."), { needsToken: true });
  }
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.error ?? `The server answered with status ${response.status}.`);
}

export const get = async (path) => (await request(path)).json();

/** Send fields and files as a form. Empty fields are left out. */
export async function post(path, fields) {
  const body = new FormData();
  let bytes = 0;
  for (const [name, given] of Object.entries(fields)) {
    for (const value of [given].flat()) {
      if (value !== "" && value !== undefined) body.append(name, value);
      bytes += value?.size ?? 0;
    }
  }
  if (bytes > status.max_upload * 1e6) {
    throw new Error(`This server takes up to ${status.max_upload} MB. Send the file as a zip.`);
  }
  return request(path, { method: "POST", body });
}

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
