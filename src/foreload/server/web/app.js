// Shows the view that the address names.

import { hasToken, keepToken, status } from "./api.js";
import { el, fill, heading, warning } from "./elements.js";
import { homeView } from "./home.js";
import { jobView } from "./job.js";
import { modelView } from "./model.js";
import { field } from "./options.js";
import { beginWith, uploadView } from "./upload.js";

const VIEWS = new Map([["new", uploadView], ["job", jobView], ["model", modelView]]);

async function show() {
  const view = el("div");
  fill(document.querySelector("main"), view);
  scrollTo(0, 0);
  if (status.token_required && !hasToken()) return tokenView(view);
  const [, name, subject = ""] = location.hash.split("/");
  try {
    await (VIEWS.get(name) ?? homeView)(view, decodeURIComponent(subject));
  } catch (error) {
    if (error.needsToken) tokenView(view, error.message);
    else fill(view, warning(error.message));
  }
}

function tokenView(view, trouble) {
  const values = { token: "" };
  const form = el("form", el("div.fields", field("token", values)), el("button.primary", "Open"));
  form.onsubmit = (event) => {
    event.preventDefault();
    keepToken(values.token.replace(/[^!-~]/g, "?")); // A header holds ASCII only.
    show();
  };
  const title = heading("This server needs its token", "Whoever runs the server can give it to you.");
  fill(view, title, trouble && warning(trouble), el("section", form));
}

// A file dropped beside the mark would otherwise replace the page.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.target.type === "file") return;
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    const [file] = event.dataTransfer.files;
    if (kind === "drop" && file && document.querySelector(".drop")) beginWith(file);
  });
}
addEventListener("hashchange", show);
show();
