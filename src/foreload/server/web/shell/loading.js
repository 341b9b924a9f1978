// A screen's code is fetched when it is first needed, so that the first screen waits for no other.

import { get } from "./api.js";

const REST_AFTER_MILLISECONDS = 2000;

const files = new Set();
let rest;

/** The function `name` of `screens/FILE.js`. It is not called if its place was left meanwhile. */
export function from(file, name) {
  files.add(file);
  const view = async (...given) => {
    const module = await load(file);
    const isLeft = given.some(({ signal }) => signal?.aborted);
    if (!isLeft) await module[name](...given);
  };
  // For a caller that has other things to wait for first. A failure is dealt with when it is needed.
  view.prepare = () => imported(file).catch(() => {});
  return view;
}

const imported = (file) => import(`../screens/${file}.js`);

async function load(file) {
  try {
    const module = await imported(file);
    sessionStorage.removeItem("reloaded");
    // The others follow, before any connection is lost. One that fails says so when it is needed.
    rest ??= setTimeout(() => Promise.allSettled([...files].map(imported)), REST_AFTER_MILLISECONDS);
    return module;
  } catch (error) {
    if (sessionStorage.getItem("reloaded")) throw error;
    // A browser does not try a module twice. So wait for the server, and begin again.
    await get("health");
    sessionStorage.setItem("reloaded", "true");
    location.reload();
    return new Promise(() => {});
  }
}
