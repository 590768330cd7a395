"use strict";
// Every page works without this. It adds the live view, the running estimate and confirmations.

const byId = (id) => document.getElementById(id);

document.addEventListener("click", (event) => {
  const { confirm: question, back } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  if (back !== undefined) history.back();
});

const launch = document.querySelector("[data-estimate]");
let newestEstimate = 0;
launch?.addEventListener("input", async () => {
  const fields = new FormData(launch), asked = ++newestEstimate;
  fields.delete("files");
  const text = await (await fetch(launch.dataset.estimate, { method: "POST", body: fields })).text();
  if (asked === newestEstimate) byId("cost").textContent = text;
});

// Sent in the background, so that a refusal keeps what was typed.
byId("reply")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { text, key } = event.target.elements;
  const response = await fetch(event.target.action, { method: "POST", body: new FormData(event.target), redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") {
    text.value = "";
    key.value = crypto.getRandomValues(new Uint32Array(4)).join("");
  } else {
    alert(response ? (await response.json()).detail : "Homeroom cannot be reached. Try again.");
  }
});

function followingTheEnd(change) {
  const atEnd = innerHeight + scrollY > document.body.scrollHeight - 120;
  change();
  if (atEnd) byId("end").scrollIntoView({ block: "end" });
}

// Only if it differs, so that a half-typed note is kept.
function replace(id, html) {
  const fresh = document.createElement("div");
  fresh.innerHTML = html;
  const typed = new Map([...byId(id).querySelectorAll("form.decision")].map((form) => [form.elements.request.value, form]));
  if (fresh.innerHTML.trim() === byId(id).innerHTML.trim()) return;
  for (const form of fresh.querySelectorAll("form.decision")) form.replaceWith(typed.get(form.elements.request.value) ?? form);
  byId(id).replaceChildren(...fresh.childNodes);
}

function draft({ agent, text }) {
  const entry = document.createElement("article"), name = document.createElement("strong"), body = document.createElement("p");
  entry.className = "entry draft";
  name.textContent = agent;
  body.textContent = text;
  entry.append(name, body);
  return entry;
}

const live = document.querySelector("[data-live]");
if (live) {
  const source = new EventSource(live.dataset.live);
  source.addEventListener("change", ({ data }) => followingTheEnd(() => {
    const parts = JSON.parse(data);
    byId("entries").insertAdjacentHTML("beforeend", parts.entries);
    replace("standing", parts.standing);
    replace("controls", parts.controls);
  }));
  source.addEventListener("drafts", ({ data }) => followingTheEnd(() => byId("drafts").replaceChildren(...JSON.parse(data).map(draft))));
  source.addEventListener("error", () => { byId("offline").hidden = false; });
  source.addEventListener("open", () => { byId("offline").hidden = true; });
  source.addEventListener("end", () => {
    source.close();
    byId("reply")?.remove();
  });
}
