// The console's screens, one line each, in the order in which they are offered.

import { backtestView, decisionsView, whatIfView } from "./screens/analyses.js";
import { changesView } from "./screens/changes.js";
import { dataView } from "./screens/data.js";
import { jobView } from "./screens/job.js";
import { knowledgeView } from "./screens/knowledge.js";
import { modelsView } from "./screens/models.js";
import { planView } from "./screens/plan.js";
import { reportView } from "./screens/report.js";
import { seriesView } from "./screens/series.js";
import { settingsView } from "./screens/settings.js";
import { signInView } from "./screens/signin.js";
import { todayView } from "./screens/today.js";
import { uploadView } from "./screens/upload.js";
import { start } from "./shell/router.js";

// `#/ID/SUBJECT`. The first is the home page; one without a title is reached by links only.
const pages = [
  { id: "today", title: "Today", view: todayView },
  { id: "models", title: "Models", view: modelsView },
  { id: "changes", title: "Changes", view: changesView },

  { id: "new", under: "models", view: uploadView },
  { id: "job", under: "models", view: jobView },
];

// `#/model/NAME/ID?series=SERIES`. `kinds` of model have the tab: forecasters, unless given.
const tabs = [
  { id: "series", title: "Overview", view: seriesView },
  { id: "knowledge", title: "Your knowledge", view: knowledgeView },
  { id: "decisions", title: "Decisions", view: decisionsView },
  { id: "what-if", title: "What if", view: whatIfView },
  { id: "plan", title: "Plan", view: planView },
  { id: "backtest", title: "Backtest", view: backtestView },
  { id: "data", title: "Data", view: dataView },
  { id: "report", title: "Report", kinds: ["forecaster", "table"], view: reportView },
  { id: "settings", title: "Settings", kinds: ["forecaster", "table"], view: settingsView },
];

start({ pages, tabs, signIn: signInView });
