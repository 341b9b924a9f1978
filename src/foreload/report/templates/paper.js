// A figure is drawn for one width, and a browser runs no script once it has laid out the sheets.
// So the page takes the paper's width and colours, and opens its folds, before it is printed.
{
  let folds = [];
  const lay = (onPaper) => {
    document.documentElement.classList.toggle("paper", onPaper);
    for (const fold of folds) fold.open = onPaper;
    for (const table of document.querySelectorAll(".table table")) {
      const room = table.parentElement.clientWidth / table.offsetWidth;
      table.style.zoom = onPaper && room < 1 ? 0.98 * room : "";
    }
    document.dispatchEvent(new Event("toggle"));
  };
  addEventListener("beforeprint", () => {
    folds.push(...document.querySelectorAll("details:not([open])"));
    lay(true);
  });
  addEventListener("afterprint", () => {
    lay(false);
    folds = [];
  });
}
