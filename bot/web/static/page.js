"use strict";
// Every page works without this. It adds the live view, the running estimate and confirmations, and keeps what is typed.

const byId = (id) => document.getElementById(id);
const TYPED = "textarea:not([readonly]), input:is(:not([type]), [type=date])";
const isTypedIn = (form) => [...form.querySelectorAll(TYPED)].some((field) => field.value !== field.defaultValue);

document.addEventListener("click", (event) => {
  const { confirm: question, back } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  if (back !== undefined) history.back();
});

// What is typed outlives a reload of this tab, until it has been sent.
const keyOf = (field) => [location.pathname, field.form.getAttribute("action"), field.form.elements.request?.value, field.name].join(" ");
const keptFields = (root) => [...root.querySelectorAll(TYPED)].filter((field) => field.form?.matches("[method=post]:not([data-whole-page])"));
document.addEventListener("input", ({ target }) => {
  if (keptFields(document).includes(target)) sessionStorage.setItem(keyOf(target), target.value);
});
for (const field of keptFields(document)) {
  field.value = sessionStorage.getItem(keyOf(field)) ?? field.value;
  if (field.value !== field.defaultValue) field.closest("details")?.setAttribute("open", "");
}

function showProblem(form, text) {
  const problem = form.querySelector(":scope > .problem") ?? form.appendChild(document.createElement("p"));
  Object.assign(problem, { className: "problem", role: "alert", textContent: text });
  problem.scrollIntoView({ block: "nearest" });
}

async function whyNot(response) {
  if (!response) return "Homeroom cannot be reached. Try again.";
  if (response.status === 401) return "You are signed out. Sign in again; what you typed is kept in this tab.";
  return (await response.json().catch(() => ({}))).detail ?? "That did not work. Try again.";
}

// Sent in the background, so that a refusal leaves the form as it is. A second click meanwhile does nothing.
document.addEventListener("submit", async (event) => {
  const form = event.target, { busy, wholePage, stays, forgets } = form.dataset;
  if (form.method !== "post") return;
  if (busy || wholePage === undefined) event.preventDefault();
  if (busy) return;
  form.dataset.busy = "yes";
  if (forgets !== undefined) sessionStorage.clear();
  if (wholePage !== undefined) return;
  const response = await fetch(form.action, { method: "POST", body: new FormData(form, event.submitter) }).catch(() => null);
  if (response?.ok) {
    for (const field of keptFields(form)) sessionStorage.removeItem(keyOf(field));
    if (stays === undefined) return location.assign(response.url);
    form.reset();
    form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join("");
    form.querySelector(".problem")?.remove();
  } else {
    showProblem(form, await whyNot(response));
  }
  delete form.dataset.busy;
});
addEventListener("pageshow", () => document.querySelectorAll("[data-busy]").forEach((form) => delete form.dataset.busy));

const launch = document.querySelector("[data-estimate]");
let newestEstimate = 0;
launch?.addEventListener("input", async () => {
  const fields = new FormData(launch), asked = ++newestEstimate;
  fields.delete("files");
  const response = await fetch(launch.dataset.estimate, { method: "POST", body: fields }).catch(() => null);
  const text = response?.ok ? await response.text() : await whyNot(response);
  if (asked === newestEstimate) byId("cost").textContent = text;
});

function followingTheEnd(change) {
  const atEnd = innerHeight + scrollY > document.body.scrollHeight - 120;
  change();
  if (atEnd) byId("end").scrollIntoView({ block: "end" });
}

// A decision's form stays where it is while it is being filled in, even once someone else has decided.
function replaceControls(html) {
  const fresh = document.createElement("div"), requestOf = (form) => form.elements.request?.value;
  fresh.innerHTML = html;
  const inUse = [...byId("controls").children].filter((form) => {
    const isOffered = [...fresh.children].some((each) => requestOf(each) === requestOf(form));
    const isTouched = form.contains(document.activeElement) || form.elements.option?.selectedOptions[0].defaultSelected === false;
    return requestOf(form) && (isTypedIn(form) || (isOffered && isTouched));
  });
  for (const form of [...byId("controls").children]) if (!inUse.includes(form)) form.remove();
  byId("controls").append(...[...fresh.children].filter((form) => !inUse.some((kept) => requestOf(kept) === requestOf(form))));
}

function draft({ agent, text }) {
  const entry = document.createElement("article"), name = document.createElement("strong"), body = document.createElement("p");
  entry.className = "entry draft";
  name.textContent = agent;
  body.textContent = text;
  entry.append(name, body);
  return entry;
}

// It asks again and again, since a stream for each tab would use up the browser's six connections to a site.
async function follow(live) {
  const response = await fetch(`${live.dataset.live}?after=${live.dataset.seq}`).catch(() => null);
  const now = response?.ok ? await response.json().catch(() => null) : null;
  const isRefused = response?.status === 401 || response?.status === 404;
  byId("offline").hidden = Boolean(now);
  if (isRefused) return void (byId("offline").textContent = "This page no longer follows the session. Reload it to see why.");
  if (now && (now.parts.standing || now.drafts.length || byId("drafts").firstChild)) followingTheEnd(() => {
    if (now.parts.standing) {
      byId("entries").insertAdjacentHTML("beforeend", now.parts.entries);
      byId("standing").innerHTML = now.parts.standing;
      replaceControls(now.parts.controls);
      live.dataset.seq = now.seq;
    }
    byId("drafts").replaceChildren(...now.drafts.map(draft));
  });
  if (!now?.ended) return void setTimeout(follow, document.hidden ? 3000 : now?.busy ? 200 : 1000, live);
  if (byId("reply") && !isTypedIn(byId("reply"))) byId("reply").remove();
}

const live = document.querySelector("[data-live]");
if (live) {
  const waitingVerdict = document.querySelector("form.decision") && document.querySelector(".verdict[id]:not(:has(~ .verdict[id]))");
  if (!location.hash) (waitingVerdict ?? byId("end")).scrollIntoView();
  follow(live);
}
