// The console's screens, one line each, in the order in which they are offered.

import { from } from "./shell/loading.js";
import { start } from "./shell/router.js";

const ALL_KINDS = ["forecaster", "table"];

// `#/ID/SUBJECT`. The first is the home page; one without a title is reached by links only.
const pages = [
  { id: "today", title: "Today", view: from("today", "todayView") },
  { id: "models", title: "Models", view: from("models", "modelsView") },
  { id: "changes", title: "Changes", view: from("changes", "changesView") },

  { id: "new", under: "models", view: from("upload", "uploadView") },
  { id: "job", under: "models", view: from("job", "jobView") },
];

// `#/model/NAME/ID?series=SERIES`. `kinds` of model have the tab: forecasters, unless given.
// One that is `whole` acts on all of a model's series, and so does not stand under the name of one.
const tabs = [
  { id: "series", title: "Overview", view: from("series", "seriesView") },
  { id: "knowledge", title: "Your knowledge", view: from("knowledge", "knowledgeView") },
  { id: "decisions", title: "Decisions", view: from("analyses", "decisionsView") },
  { id: "what-if", title: "What if", view: from("analyses", "whatIfView") },
  { id: "plan", title: "Plan", view: from("plan", "planView") },
  { id: "backtest", title: "Backtest", view: from("analyses", "backtestView") },
  { id: "data", title: "Data", whole: true, view: from("data", "dataView") },
  { id: "report", title: "Report", whole: true, kinds: ALL_KINDS, view: from("report", "reportView") },
  { id: "settings", title: "Settings", whole: true, kinds: ALL_KINDS, view: from("settings", "settingsView") },
];

start({ pages, tabs, signIn: from("signin", "signInView") });
