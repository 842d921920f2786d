"use strict";

const filter = document.getElementById("filter");
const offline = document.getElementById("offline");
let shownAt = new Date();

function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const row of document.querySelectorAll("[data-filter]")) {
    row.hidden = !row.dataset.filter.toLowerCase().includes(wanted);
  }
}

function show(page) {
  for (const details of page.querySelectorAll("details")) {
    details.open = document.getElementById(details.id)?.open ?? details.open;
  }
  document.title = page.title;
  document.querySelector("main").replaceWith(page.querySelector("main"));
  applyFilter();
  shownAt = new Date();
}

async function refresh() {
  try {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(10000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // Replacing the text would take a selection from somebody who is copying a pod's name.
    const selecting = getSelection().type === "Range" && document.activeElement !== filter;
    if (!selecting) show(page);
    notice(selecting ? "Not refreshing while text is selected." : "");
  } catch (error) {
    notice(`The daemon does not answer (${error.message}).`);
  }
  setTimeout(refresh, 2000);
}

function notice(text) {
  offline.textContent = text && `${text} This is how things stood at ${shownAt.toLocaleTimeString()}.`;
  offline.hidden = !text;
}

filter.addEventListener("input", applyFilter);
setTimeout(refresh, 2000);
