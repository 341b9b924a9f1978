const form = document.getElementById("sliders");
const [lowest, highest] = setup.range;
const digits = { minimumFractionDigits: setup.decimals, maximumFractionDigits: setup.decimals };
const written = (value) => value.toLocaleString("en", setup.classes ? { style: "percent" } : digits);
const held = (value) => Math.min(Math.max(value, lowest), highest);
const shares = (scores) => {
  const raised = scores.map((score) => score + setup.least_score);
  return raised.map((score) => score / raised.reduce((sum, other) => sum + other));
};
const place = (value) => (100 * (value - lowest)) / (highest - lowest);

function update() {
  const cells = {};
  for (const control of form.querySelectorAll("[data-column]")) {
    const value = (cells[control.dataset.column] = Number(control.value));
    if (control.type !== "range") continue;
    const dated = "dated" in control.dataset;
    control.nextElementSibling.value = dated ? new Date(value * 864e5).toISOString().slice(0, 10) : value;
  }
  const x = setup.features.map(({ column, table, follows, fixed }) =>
    !follows ? fixed : table.length ? table[cells[column]] : cells[column],
  );
  const [answers, ...opinions] = ensemble(x).map((own) => (setup.classes ? shares(own) : own.map(held)));
  form.querySelectorAll(".answer").forEach((row, at) => {
    const own = opinions.map((opinion) => opinion[at]);
    const [low, high] = [Math.min(...own), Math.max(...own)];
    row.querySelector(".value").value = written(answers[at]);
    row.querySelector(".remark").textContent = `Members: ${written(low)} to ${written(high)}`;
    row.querySelector(".mark").style.left = `${place(answers[at])}%`;
    const band = { left: `${place(low)}%`, width: `${place(high) - place(low)}%` };
    Object.assign(row.querySelector(".band").style, band);
  });
}
form.addEventListener("input", update);
update();
