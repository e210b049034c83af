// Keeps the page current, and sends its forms.
import { ask, here, takeKey } from "/connection.js";
import { draftsSentBy, isEdited, recordEarlyEdits, restoreDrafts } from "./drafts.js";
import "./keys.js";
import { say, sayOnNextPage } from "./messages.js";
import { previewReview } from "./review.js";

const byId = (id) => document.getElementById(id);
// A form's `id` property is its field of that name.
const idOf = (element) => element.getAttribute("id");
const POLL_MS = 2000;
const words = document.body.dataset;
let version = document.body.dataset.version;
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [idOf(part), part.outerHTML]));
// The digest that was decided here. It may give way to whatever follows it.
let decided = null;
let isComposing = false;

function showTrouble(text) {
  if (byId("offline").textContent !== text) byId("offline").textContent = text;
  byId("offline").hidden = !text;
}

async function refresh({ takeNewDiff = false } = {}) {
  let answer, fresh;
  try {
    await keyTaken;
    answer = await ask(here(), { headers: { "X-Toban-Version": takeNewDiff ? "" : version } });
    fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch {
    showTrouble(words.offline);
    return;
  }
  if (byId("trouble") && answer.status === 200) return location.reload();
  // What is being read stays, under the cause.
  const cause = byId("trouble") ? null : fresh.getElementById("trouble");
  showTrouble(cause?.textContent.trim() ?? "");
  // Replacing a box would break off a word that an input method is composing.
  if (cause || answer.status === 204 || isComposing) return;
  version = fresh.body.dataset.version ?? version;
  document.title = fresh.title;
  for (const part of fresh.querySelectorAll("[data-live]")) update(part, takeNewDiff);
}

function update(part, takeNewDiff) {
  const shown = byId(idOf(part));
  if (!shown) return location.reload(); // Another release serves the page now.
  if (served.get(idOf(part)) === part.outerHTML) return;
  const digest = shown.dataset.digest;
  const isOtherDiff = digest && digest !== part.dataset.digest;
  // Another diff must never slip under a reader who is about to approve.
  const waits = isOtherDiff && digest !== decided && !takeNewDiff;
  if (digest !== undefined) byId("changed").hidden = !waits;
  if (waits) return;
  if (isOtherDiff) decided = null;
  served.set(idOf(part), part.outerHTML);
  swap(shown, part);
}

function swap(shown, fresh) {
  const focused = document.activeElement;
  const wasFocused = shown.contains(focused);
  const selection = [focused.selectionStart, focused.selectionEnd];
  const twinOf = (old) => (old.id ? fresh.querySelector(`#${CSS.escape(old.id)}`) : null);
  for (const old of shown.querySelectorAll("details")) twinOf(old)?.toggleAttribute("open", old.open);
  shown.replaceWith(fresh);
  if (idOf(fresh) === "decision") {
    restoreDrafts();
    previewReview();
  }
  if (!wasFocused) return;
  const link = [...fresh.querySelectorAll("a")].find((each) => each.href === focused.href);
  const again = twinOf(focused) || link;
  again?.focus({ preventScroll: true });
  if (Number.isInteger(again?.selectionStart)) again.setSelectionRange(...selection);
}

async function send(form, button) {
  if (form.ariaBusy) return;
  const body = new URLSearchParams(new FormData(form, button));
  for (const box of form.querySelectorAll("[data-if-edited]")) {
    if (!isEdited(box)) body.delete(box.name);
  }
  const forgetDrafts = draftsSentBy(button);
  const digest = byId("decision")?.dataset.digest;
  form.ariaBusy = "true";
  say(words.sending, { stays: true });
  try {
    await keyTaken;
    // What was typed goes only to a server that has just shown that it is Toban.
    await ask("/static/page.js", { method: "HEAD" });
    const answer = await ask("/act", { method: "POST", body });
    const { message, stale } = await answer.json();
    say(message);
    if (stale && digest) byId("changed").hidden = false;
    if (!answer.ok) return;
    forgetDrafts();
    decided = digest;
    await goOn(button, message);
  } catch {
    say(words.unconfirmed);
  } finally {
    form.ariaBusy = null;
  }
}

async function goOn(button, message) {
  if (button.value === "dismiss") {
    sayOnNextPage(message);
    document.querySelector('[data-key="i"]').click();
    return;
  }
  if (document.activeElement === button || !document.activeElement.value) document.activeElement.blur();
  const address = new URL(location);
  address.searchParams.delete("run");
  history.replaceState(null, "", address);
  version = "";
  await refresh();
}

// Each form has the method "dialog", so the browser never sends one itself.
// Otherwise one key could approve before this script has come.
document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target, event.submitter);
});

document.addEventListener("click", (event) => {
  const sure = event.target.closest("[data-sure]")?.dataset.sure;
  if (sure && !confirm(sure)) event.preventDefault();
  // While Toban is stopped, a link would lead to an error, or to whoever has taken the port.
  const isStopped = byId("offline").textContent === words.offline && !byId("offline").hidden;
  if (isStopped && event.target.closest("a")?.origin === location.origin) {
    event.preventDefault();
    say(words.offline);
  }
});

document.addEventListener("compositionstart", () => (isComposing = true));
document.addEventListener("compositionend", () => (isComposing = false));
byId("show-new")?.addEventListener("click", async () => {
  await refresh({ takeNewDiff: true });
  if (byId("offline").hidden) byId("changed").hidden = true;
});

const keyTaken = takeKey().catch(() => {});
recordEarlyEdits();
restoreDrafts();
keyTaken.then(previewReview);

(async function poll() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (!document.hidden) await refresh();
  }
})();
