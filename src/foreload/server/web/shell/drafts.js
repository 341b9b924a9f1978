// A form that is half filled in, with its files. It outlasts a reload, and belongs to one tab.

import { serverStatus } from "./api.js";

const KEPT_MILLISECONDS = 86_400_000; // A tab that is closed cannot remove its own files.
const open = new Map();

/** Run `work` on the stored files. Where a browser refuses to store them, they last until a reload. */
async function withFiles(work) {
  const settled = (request, event) =>
    new Promise((resolve, reject) => Object.assign(request, { [event]: resolve, onerror: reject, onabort: reject }));
  try {
    const opening = indexedDB.open("drafts");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    await settled(opening, "onsuccess");
    const transaction = opening.result.transaction("files", "readwrite");
    const request = work(transaction.objectStore("files"));
    await settled(transaction, "oncomplete");
    opening.result.close();
    return request.result;
  } catch {
    return undefined;
  }
}

withFiles((stored) => stored.delete(IDBKeyRange.upperBound([Date.now() - KEPT_MILLISECONDS])));

/** `values` are stored as they are set. `files` change through `keep`, which removes one if given none. */
export async function draftOf(key) {
  if (open.has(key)) return open.get(key);
  const saved = JSON.parse(sessionStorage.getItem(`draft:${key}`)) ?? {};
  const { id = [Date.now(), Math.random()], values = {} } = saved;
  const save = () => sessionStorage.setItem(`draft:${key}`, JSON.stringify({ id, values }));
  const files = (await withFiles((stored) => stored.get(id))) ?? {};
  const draft = {
    files,
    values: new Proxy(values, { set: (_, name, value) => ((values[name] = value), save(), true) }),
    async keep(name, file) {
      if (file) files[name] = await copied(file);
      else delete files[name];
      save();
      await withFiles((stored) => stored.put(files, id));
    },
    async clear() {
      open.delete(key);
      sessionStorage.removeItem(`draft:${key}`);
      await withFiles((stored) => stored.delete(id));
    },
  };
  open.set(key, draft);
  return draft;
}

/** So that what is sent is what was checked, even if the file is exported again meanwhile. */
async function copied(file) {
  const { max_upload } = await serverStatus();
  if (file.size > max_upload * 1e6) throw new Error(`This server takes up to ${max_upload} MB. Send the file as a zip.`);
  return new File([await file.arrayBuffer()], file.name);
}

export async function clearDrafts() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("draft:")) sessionStorage.removeItem(key);
  open.clear();
  await withFiles((stored) => stored.clear());
}
