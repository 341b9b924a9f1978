// The table of a fleet: search it, show more of it, and open a series.
for (const picker of document.querySelectorAll(".picker")) {
  const FIRST_ROWS = 12;
  const list = picker.firstElementChild;
  const [search, status, more] = ["input", "[role=status]", ".more"].map((s) => list.querySelector(s));
  const rows = [...list.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => [...row.cells].map((c) => c.textContent).join(" ").toLowerCase());
  const panels = picker.querySelectorAll(":scope > article");
  let [most, open] = [FIRST_ROWS, 0];

  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    let found = 0;
    rows.forEach((row, at) => (row.hidden = !(texts[at].includes(wanted) && ++found <= most)));
    const [shown, all] = [Math.min(found, most), found].map((count) => count.toLocaleString("en"));
    status.textContent = found ? `${shown} of ${all}` : "No series matches.";
    more.parentElement.hidden = found <= most;
  };
  const mark = (current) => {
    for (const link of list.querySelectorAll(`[data-panel="${open}"]`)) link.ariaCurrent = current;
  };
  search.addEventListener("input", () => ((most = FIRST_ROWS), filter()));
  more.addEventListener("click", () => ((most *= 5), filter()));
  list.addEventListener("click", ({ target }) => {
    if (!target.dataset.panel) return;
    mark(null);
    panels[open].hidden = true;
    open = Number(target.dataset.panel);
    panels[open].hidden = false;
    mark("true");
    panels[open].dispatchEvent(new Event("toggle"));
    panels[open].firstElementChild.focus({ preventScroll: true });
    panels[open].scrollIntoView();
  });
  search.parentElement.hidden = rows.length <= FIRST_ROWS;
  mark("true");
  filter();
}
