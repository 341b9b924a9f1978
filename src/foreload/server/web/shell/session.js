// Who is using the console, and whether they may change anything.

import { get, hasToken, serverStatus } from "./api.js";
import { clearDrafts } from "./drafts.js";
import { badge, el, fill } from "./elements.js";

export const session = { name: null, mayWrite: true };

let isKnown = false;
addEventListener("signedout", () => {
  isKnown = false;
  fill(document.querySelector("#account"));
});

/** False if the user must sign in first. */
export async function openSession() {
  if (!(await serverStatus()).token_required) return true;
  if (!hasToken()) return false;
  if (!isKnown) {
    const { name, may_write } = await get("api/caller");
    Object.assign(session, { name, mayWrite: may_write });
    isKnown = true;
    const leave = el("button.quiet", { onclick: leaveNothing }, "Sign out");
    fill(document.querySelector("#account"), el("span.holder", name), !may_write && badge("plain", "Read only"), leave);
  }
  return true;
}

/** The reload drops what the page still holds in memory, such as an undo. */
async function leaveNothing() {
  sessionStorage.removeItem("token");
  await clearDrafts();
  location.reload();
}

/** The control, or all those within it, disabled if the token may only read. */
export function writing(element) {
  if (session.mayWrite) return element;
  for (const control of [element, ...element.querySelectorAll("*")]) {
    if ("disabled" in control) control.disabled = true;
  }
  element.title = "Your token may only read.";
  return element;
}
