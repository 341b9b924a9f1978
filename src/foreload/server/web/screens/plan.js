// The peaks of the coming years. The result is the plan's report.

import { analysisScreen } from "../analysis/screen.js";

export const planView = (view, place) => analysisScreen(view, place, { kind: "plan", title: "Plan", submit: "Make the plan" });
