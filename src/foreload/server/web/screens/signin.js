// Asks for the token.

import { keepToken } from "../shell/api.js";
import { el, fill, heading } from "../shell/elements.js";
import { field, form } from "../shell/forms.js";
import { refresh } from "../shell/router.js";

export function signInView(view) {
  const values = { token: "" };
  const signIn = () => {
    keepToken(values.token.replace(/[^!-~]/g, "?")); // A header holds ASCII only.
    refresh();
  };
  const fields = el("div.fields", field("token", { label: "Token", type: "password" }, values));
  const title = heading("This server needs its token", "Whoever runs the server can give it to you.");
  fill(view, title, el("section", form({ submit: "Open", action: signIn }, fields)));
}
