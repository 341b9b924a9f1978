// A model's report and downloads.

import { download, post, request, save } from "../shell/api.js";
import { done, el, fill, waiting, warning } from "../shell/elements.js";
import { button, filePicker } from "../shell/forms.js";
import { framed } from "../shell/frame.js";

export async function reportView(view, { model, kind, path, signal }) {
  const [message, report] = [el("div"), el("div", waiting())];
  const showReport = async () => fill(report, framed(await (await request(`${path}/report`)).text(), signal));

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
      : button("Download CSV", () => download(`${path}/forecast?format=csv`, `${model}-forecast.csv`)),
    button("Save the report", () => download(`${path}/report`, `${model}-report.html`)),
  );
  fill(view, actions, message, report);
  await showReport().catch((error) => fill(report, warning(error.message)));
}
