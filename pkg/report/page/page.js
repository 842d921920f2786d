"use strict";

const filter = document.getElementById("filter");
const matches = document.getElementById("matches");
const offline = document.getElementById("offline");
let shownAt = new Date();

// Pods are matched by their squares, which spares the page a second copy of every name.
function hasWord(row, word) {
  return row.dataset.filter.toLowerCase().includes(word) ||
    [...row.querySelectorAll(".pod")].some((pod) => pod.title.split(":")[0].includes(word));
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...document.querySelectorAll("[data-filter]")];
  for (const row of rows) row.hidden = !words.every((word) => hasWord(row, word));
  for (const section of document.querySelectorAll("section")) {
    const named = words.every((word) => section.id.slice("group-".length).toLowerCase().includes(word));
    section.hidden = !named && !section.querySelector("[data-filter]:not([hidden])");
  }
  document.body.classList.toggle("filtered", words.length > 0);
  const shown = rows.filter((row) => !row.hidden).length;
  const count = shown > 0 ? `${shown} of ${rows.length} clusters` : "no match";
  say(matches, words.length > 0 ? count : "");
}

// A screen reader repeats a live region whenever it is written.
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// update changes only what differs, which keeps the focus, a selection and an open tooltip.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = fresh.data);
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((child, i) => (before[i] ? update(before[i], child) : old.append(child)));
  for (const child of before.slice(after.length)) child.remove();
}

function show(page) {
  document.title = page.title;
  document.body.classList.toggle("stale", page.body.classList.contains("stale"));
  update(document.querySelector("main"), page.querySelector("main"));
  applyFilter();
  offline.hidden = true;
  shownAt = new Date();
}

function showOffline(error) {
  if (!document.body.classList.contains("stale")) document.title = document.title.replace(" · ", " (stale) · ");
  document.body.classList.add("stale");
  say(offline, `The daemon does not answer (${error.message}). This is how things stood at ${shownAt.toLocaleTimeString()}.`);
  offline.hidden = false;
}

async function refresh() {
  try {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(10000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // A proxy in front may answer with its login page.
    if (!page.getElementById("groups")) throw new Error("another page came back");
    show(page);
  } catch (error) {
    showOffline(error);
  }
  setTimeout(refresh, 2000);
}

filter.value = new URL(location).searchParams.get("filter") ?? "";
filter.addEventListener("input", () => {
  const url = new URL(location);
  if (filter.value) url.searchParams.set("filter", filter.value);
  else url.searchParams.delete("filter");
  history.replaceState(null, "", url);
  applyFilter();
});
applyFilter();
setTimeout(refresh, 2000);
