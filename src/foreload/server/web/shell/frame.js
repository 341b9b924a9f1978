// A report within the console.

import { el } from "./elements.js";
import { theme } from "./theme.js";

/** The report's HTML in a sandbox that grows to its height, until `signal` aborts. */
export function framed(html, signal) {
  const frame = el("iframe", { title: "Report" });
  function open() {
    frame.addEventListener("load", () => frame.contentWindow.postMessage({ html, theme: theme() }, "*"), {
      once: true,
    });
    if (frame.isConnected) frame.contentWindow.location.replace("static/frame.html");
    else frame.src = "static/frame.html";
  }
  open();
  addEventListener("themechange", open, { signal });
  const grow = ({ source, data }) => {
    if (source === frame.contentWindow) frame.style.height = `${Number(data) + 1}px`;
  };
  addEventListener("message", grow, { signal });
  return frame;
}
