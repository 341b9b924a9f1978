// Who is using the console, and whether they may change anything.

import { hasToken, serverStatus } from "./api.js";

export const session = { name: null, mayWrite: true };

/** False if the user must sign in first. */
export async function openSession() {
  return !(await serverStatus()).token_required || hasToken();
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
