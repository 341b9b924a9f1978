// A figure is drawn once it is shown, and again when its width or the theme has changed.
const look = {{ look | tojson }};
const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)).join();
const darkChannels = new Map(Object.entries(look.dark).map((pair) => pair.map(channels)));

function darkened(key, value) {
  if (typeof value !== "string" || key === "name" || key === "text") return value;
  if (Object.hasOwn(look.dark, value)) return look.dark[value];
  return value.replace(/^rgba\((\d+,\d+,\d+)/, (_, rgb) => `rgba(${darkChannels.get(rgb) ?? rgb}`);
}

function drawFigures() {
  const dark = getComputedStyle(document.documentElement).colorScheme === "dark";
  const read = (json) => JSON.parse(json, dark ? darkened : undefined);
  const shown = [...document.querySelectorAll(".chart")]
    .filter((place) => !place.closest("details:not([open])"))
    .map((place) => [place, place.clientWidth]);
  for (const [place, width] of shown) {
    if (!width || place.dataset.drawn === `${width} ${dark}`) continue;
    place.dataset.drawn = `${width} ${dark}`;
    const { data, layout } = read(place.nextElementSibling.textContent);
    Object.assign(layout, { width, template: read(JSON.stringify(look.template)) });
    // At its usual size, a legend on a phone takes a line for each entry.
    if (width < 400) layout.legend = { ...layout.legend, font: { size: 10 } };
    // On a touch screen a drag must scroll the page, not zoom the figure.
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
    Plotly.newPlot(place, data, layout, { displayModeBar: false });
  }
}
document.addEventListener("toggle", drawFigures, true);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawFigures);
new MutationObserver(drawFigures).observe(document.documentElement, { attributeFilter: ["data-theme"] });
addEventListener("resize", drawFigures);
drawFigures();
