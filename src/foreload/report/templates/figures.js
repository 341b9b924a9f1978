// A figure inside a closed <details> has no width yet, so it is drawn when that opens.
function drawFigures() {
  for (const place of document.querySelectorAll(".chart:not(.js-plotly-plot)")) {
    if (place.closest("details:not([open])")) continue;
    const { data, layout } = JSON.parse(place.nextElementSibling.textContent);
    place.style.height = `${layout.height ?? 360}px`;
    // On a touch screen a drag must scroll the page, not zoom the figure.
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
    Plotly.newPlot(place, data, layout, { responsive: true, displayModeBar: false });
  }
}
document.addEventListener("toggle", drawFigures, true);
drawFigures();
