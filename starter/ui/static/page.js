// Keeps the page current, sends its forms, and listens to its keys.
const byId = (id) => document.getElementById(id);
// A form's `id` property is its field of that name.
const idOf = (element) => element.getAttribute("id");
const POLL_MS = 2000;
let version = document.body.dataset.version;
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [idOf(part), part.outerHTML]));

async function refresh({ takeNewDiff = false } = {}) {
  let fresh;
  try {
    const answer = await fetch(location.href, { headers: { "X-Toban-Version": takeNewDiff ? "" : version } });
    byId("offline").hidden = answer.ok;
    if (answer.status !== 200) return;
    fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch {
    byId("offline").hidden = false;
    return;
  }
  version = fresh.body.dataset.version;
  document.title = fresh.title;
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const shown = byId(idOf(part));
    if (served.get(idOf(part)) === part.outerHTML) continue;
    // Another diff must never slip under a reader who is about to approve.
    const isOtherDiff = shown.dataset.digest && shown.dataset.digest !== part.dataset.digest;
    if (isOtherDiff && !takeNewDiff) {
      byId("changed").hidden = false;
    } else {
      served.set(idOf(part), part.outerHTML);
      swap(shown, part);
    }
  }
  if (takeNewDiff && byId("changed")) byId("changed").hidden = true;
}

function swap(shown, fresh) {
  const focused = document.activeElement;
  const wasFocused = shown.contains(focused);
  const selection = [focused.selectionStart, focused.selectionEnd];
  const twinOf = (old) => old.id && fresh.querySelector(`#${CSS.escape(old.id)}`);
  for (const old of shown.querySelectorAll("textarea, input, details")) {
    const twin = twinOf(old);
    if (!twin) continue;
    if (old.value !== old.defaultValue) twin.value = old.value;
    if (old.checked) twin.checked = true;
    if (old.tagName === "DETAILS") twin.open = old.open;
  }
  shown.replaceWith(fresh);
  if (!wasFocused) return;
  const link = [...fresh.querySelectorAll("a")].find((each) => each.href === focused.href);
  const again = twinOf(focused) || link;
  again?.focus({ preventScroll: true });
  if (again?.tagName === "TEXTAREA") again.setSelectionRange(...selection);
}

async function send(form, button) {
  if (form.ariaBusy || (button.dataset.sure && !confirm(button.dataset.sure))) return;
  const body = new URLSearchParams(new FormData(form, button));
  for (const box of form.querySelectorAll("[data-if-edited]")) {
    if (box.value === box.defaultValue) body.delete(box.name);
  }
  form.ariaBusy = "true";
  byId("said").textContent = document.body.dataset.sending;
  try {
    const answer = await fetch(document.body.dataset.act, { method: "POST", body });
    const { message, stale } = await answer.json();
    byId("said").textContent = message;
    if (stale) byId("changed").hidden = false;
    if (answer.ok) {
      if ("sendsText" in button.dataset) byId("text").value = "";
      document.activeElement.blur();
      // What was decided may now give way to whatever follows it.
      if (byId("decision")) byId("decision").dataset.digest = "";
      const address = new URL(location);
      if (address.searchParams.has("run") && button.value !== "dismiss") {
        address.searchParams.delete("run");
        history.replaceState(null, "", address);
      }
      if (button.value === "dismiss") document.querySelector('[data-key="i"]').click();
      await refresh();
    }
  } catch {
    byId("said").textContent = byId("offline").textContent;
  } finally {
    form.ariaBusy = null;
  }
}

function move(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.min(Math.max(rows.indexOf(document.activeElement) + step, 0), rows.length - 1)]?.focus();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target, event.submitter);
});

document.addEventListener("keydown", (event) => {
  const commanded = event.ctrlKey || event.metaKey;
  if (event.isComposing || event.repeat) return;
  if (event.target.matches("textarea, input")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter") return;
    // Enter on a check box would press the form's first button.
    if (event.target.matches("input")) event.preventDefault();
    if (commanded && event.target.id === "text") document.querySelector("[data-sends-text]").click();
    return;
  }
  if (commanded || event.altKey || !/^[a-z]$/.test(event.key)) return;
  if ("jk".includes(event.key)) return move(event.key === "j" ? 1 : -1);
  const target = document.querySelector(`[data-key="${event.key}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("textarea")) target.focus();
  else target.click();
});

byId("show-new")?.addEventListener("click", () => refresh({ takeNewDiff: true }));

(async function poll() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (!document.hidden) await refresh();
  }
})();
