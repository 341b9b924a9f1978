// A model's report and downloads.

import { download, post, request, save } from "../shell/api.js";
import { done, el, fill, waiting, warning } from "../shell/elements.js";
import { button, filePicker } from "../shell/forms.js";
import { framed } from "../shell/frame.js";
import { writing } from "../shell/session.js";
import { counted } from "../shell/wording.js";

export async function reportView(view, { model, kind, path, signal }) {
  const [message, report] = [el("div"), el("div", waiting())];
  const showReport = async () => fill(report, framed(await (await request(`${path}/report`)).text(), signal));

  async function addReadings(file) {
    const receipt = await (await post(`${path}/readings/upload`, { file })).json();
    const count = Object.values(receipt.stored).reduce((sum, part) => sum + part, 0);
    const outcome = receipt.issued ? "A new forecast is below." : `No new forecast: ${receipt.problem}`;
    const failures = [
      ...Object.entries(receipt.refused).map(([series, why]) => `Not stored for ${series}: ${why}`),
      ...Object.entries(receipt.failures).map(([series, why]) => `No forecast for ${series}: ${why}`),
    ];
    const lines = [`Stored ${counted(count, "reading")}. ${outcome}`, ...receipt.notes, ...failures];
    fill(message, (receipt.issued && failures.length === 0 ? done : warning)(lines.join("\n")));
    await showReport();
  }

  async function predict(file) {
    const response = await post(`${path}/predictions/upload?format=csv`, { file });
    save(await response.blob(), `${model}-predictions.csv`);
    const notes = JSON.parse(response.headers.get("Foreload-Notes"));
    fill(message, done(["The predictions are in your downloads.", ...notes].join("\n")));
  }

  const actions = el(
    "div.actions",
    kind === "table"
      ? filePicker(".button.primary", predict, "Predict for a file")
      : [
          button("Download CSV", () => download(`${path}/forecast?format=csv`, `${model}-forecast.csv`)),
          writing(filePicker(".button", addReadings, "Add new readings")),
        ],
    button("Save the report", () => download(`${path}/report`, `${model}-report.html`)),
  );
  fill(view, actions, message, report);
  await showReport().catch((error) => fill(report, warning(error.message)));
}
