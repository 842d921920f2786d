"use strict";

const refreshEvery = 2000;
const staleAfter = 5500;

const filter = document.getElementById("filter");
const matches = document.getElementById("matches");
const offline = document.getElementById("offline");
// latest is what the daemon last sent. The filter works on a copy, so that its order is never lost.
let latest = document.querySelector("main").cloneNode(true);
let shownAt = Date.now();
let failure = "";

// Pods are matched by their squares, which spares the page a second copy of every name.
function hasWord(row, word) {
  return row.dataset.filter.toLowerCase().includes(word) ||
    [...row.querySelectorAll(".pod")].some((pod) => pod.title.split(":")[0].includes(word));
}

function narrow(main, words) {
  for (const row of main.querySelectorAll("[data-filter]")) row.hidden = !words.every((word) => hasWord(row, word));
  for (const run of main.querySelectorAll(".timeline")) run.hidden = !run.querySelector("[data-filter]:not([hidden])");
  for (const section of main.querySelectorAll("section")) {
    const named = words.every((word) => section.id.slice("group-".length).toLowerCase().includes(word));
    section.hidden = !named && !section.querySelector("[data-filter]:not([hidden])");
  }
  const clusters = [...main.querySelectorAll(".clusters [data-filter]")];
  for (const row of clusters.filter((row) => !row.hidden && words.includes(row.dataset.name.toLowerCase())).reverse()) {
    for (const part of [row, row.closest("section")]) part.parentNode.prepend(part);
  }
  const shown = clusters.filter((row) => !row.hidden).length;
  return main.querySelector("[data-filter]:not([hidden])") ? `${shown} of ${clusters.length} clusters` : "no match";
}

function draw() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const main = latest.cloneNode(true);
  say(matches, words.length > 0 ? narrow(main, words) : "");
  document.body.classList.toggle("filtered", words.length > 0);
  update(document.querySelector("main"), main);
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
  document.body.className = page.body.className;
  [latest, shownAt, failure, offline.hidden] = [page.querySelector("main"), Date.now(), "", true];
  draw();
}

function age(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return Math.floor(seconds / size) + unit;
}

// It goes by the clock, since a frozen daemon fails no request for a long time.
function checkAge() {
  if (!failure && Date.now() - shownAt < staleAfter) return;
  if (!document.body.classList.contains("stale")) document.title = document.title.replace(" · ", " (stale) · ");
  document.body.classList.add("stale", "offline");
  const [old, why] = offline.children;
  say(old, `This status is ${age(Date.now() - shownAt)} old:`);
  say(why, `the daemon does not answer${failure}. This is how things stood on ${new Date(shownAt).toLocaleString()}.`);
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
    failure = ` (${error.message})`;
  }
  setTimeout(refresh, refreshEvery);
}

filter.value = new URL(location).searchParams.get("filter") ?? "";
filter.addEventListener("input", () => {
  const url = new URL(location);
  if (filter.value) url.searchParams.set("filter", filter.value);
  else url.searchParams.delete("filter");
  history.replaceState(null, "", url);
  draw();
});
draw();
setTimeout(refresh, refreshEvery);
setInterval(checkAge, 250);
