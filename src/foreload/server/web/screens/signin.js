// Asks for the token.

import { keepToken } from "../shell/api.js";
import { el, fill, heading, warning } from "../shell/elements.js";
import { field, form } from "../shell/forms.js";
import { refresh } from "../shell/router.js";
import { session } from "../shell/session.js";

let hasTried = false;

export function signInView(view) {
  const values = { token: "" };
  // Signing out reloads the page, so in either case the server has just refused a token.
  const refusal = session.name
    ? `The token of ${session.name} is no longer accepted.`
    : hasTried && "That is not a token of this server.";
  function signIn() {
    keepToken(values.token.replace(/[^!-~]/g, "?")); // A header holds ASCII only.
    [session.name, hasTried] = [null, true];
    refresh();
  }
  const token = field("token", { label: "Token", type: "password", required: true, wide: true }, values);
  const title = heading("Sign in", "Whoever runs this server can give you a token. It is kept until you close this tab.");
  const whole = form({ submit: "Sign in", action: signIn }, refusal && warning(refusal), el("div.fields", token));
  fill(view, el("div.narrow", title, el("section", whole)));
  token.querySelector("input").focus();
}
