// What the forecaster knows and the model cannot.

import { adjustForecast, adjustmentsSection } from "../knowledge/adjustments.js";
import { enterEvent, eventsSection } from "../knowledge/events.js";
import { stepsSection } from "../knowledge/steps.js";
import { dialog, el, fill } from "../shell/elements.js";
import { button } from "../shell/forms.js";
import { moment } from "../shell/wording.js";

export async function knowledgeView(view, place) {
  fill(view, await Promise.all([adjustmentsSection, eventsSection, stepsSection].map((part) => part(place))));
}

/** Offer what can be said of a period that was selected on a chart. */
export function markPeriod(place, period) {
  const choice = (text, open) => button(text, () => (box.close(), open(place, period)), { writes: true });
  const choices = el(
    "div.actions",
    choice("Ignore it, or enter an event", enterEvent),
    choice("Adjust the forecast", adjustForecast),
  );
  const box = dialog("This period", el("p", `${moment(period.start)} to ${moment(period.end)}`), choices);
}
