// Addresses within the console.

import { withQuery } from "./api.js";

/** A tab of a model; its first, if none is named. */
export const modelLink = (model, tab = "", query = {}) =>
  withQuery(`#/model/${encodeURIComponent(model)}${tab && `/${tab}`}`, query);
