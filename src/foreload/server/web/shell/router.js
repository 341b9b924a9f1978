// Shows the screen that the address names. A screen is `async (view, place)`, and fills `view`.
//
// `place` has the address's `query` as an object, and a `signal` that aborts when the screen is
// left. A page's also has its `subject`. A tab's has the `model`'s name, its `kind`, its `path` in
// the API, the chosen `series` and whether there are `several`.

import { leaveScreen } from "./api.js";
import { el, fill, waiting, warning } from "./elements.js";
import { modelFrame } from "./model.js";
import { openSession } from "./session.js";
import { offerThemes } from "./theme.js";

let screens;

export function start(all) {
  screens = all;
  offerThemes(document.querySelector("#theme"));
  addEventListener("hashchange", () => show({ moved: true }));
  addEventListener("signedout", () => show());
  show();
}

/** Draw the current screen again, as after a change to what it shows. */
export const refresh = () => show();

/** Put a screen's state into the address, so that it outlasts a reload and can be handed on. */
export function keepInAddress(values) {
  const [path, query] = location.hash.split("?");
  const kept = new URLSearchParams(query);
  for (const [name, value] of Object.entries(values)) {
    if (value) kept.set(name, value);
    else kept.delete(name);
  }
  history.replaceState(null, "", `${path || "#/"}${kept.size > 0 ? `?${kept}` : ""}`);
}

async function show({ moved = false } = {}) {
  const signal = leaveScreen();
  const [main, view] = [document.querySelector("main"), el("div.view", waiting())];
  fill(main, view);
  if (moved) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  try {
    const [path, search] = location.hash.split("?");
    const [, id, subject = "", tab] = path.split("/").map(decodeURIComponent);
    const place = { subject, signal, query: Object.fromEntries(new URLSearchParams(search)) };
    const page = screens.pages.find((known) => known.id === id) ?? screens.pages[0];
    if (!(await openSession())) {
      fill(document.querySelector("#pages"));
      return await screens.signIn(view, place);
    }
    listPages(id === "model" ? "models" : (page.under ?? page.id));
    if (id === "model") await modelFrame(view, place, screens.tabs, tab);
    else await page.view(view, place);
  } catch (error) {
    if (!signal.aborted) fill(view, el("h1", "This cannot be shown"), warning(error.message));
  }
}

function listPages(current) {
  const link = ({ id, title }) => el("a", { href: `#/${id}`, ariaCurrent: id === current ? "page" : null }, title);
  fill(document.querySelector("#pages"), screens.pages.filter(({ title }) => title).map(link));
}
