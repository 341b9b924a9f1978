// A report within the console.

import { el } from "./elements.js";

/** The report's HTML in a sandbox that grows to its height, until `signal` aborts. */
export function framed(html, signal) {
  const frame = el("iframe", { title: "Report", src: "static/frame.html" });
  frame.addEventListener("load", () => frame.contentWindow.postMessage(html, "*"), { once: true });
  const grow = ({ source, data }) => {
    if (source === frame.contentWindow) frame.style.height = `${Number(data) + 1}px`;
  };
  addEventListener("message", grow, { signal });
  return frame;
}
