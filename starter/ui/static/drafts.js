// What the owner has typed or chosen in a task's form, kept in the tab until it is sent.
// An edit belongs to the version that it was made for. The note belongs to the task.
const NOTE = "text";
const form = () => document.getElementById("decision");
const shelf = document.getElementById("earlier-edits");
const storageKey = `drafts ${form()?.elements.namedItem("id").value}`;
let drafts = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");

const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const isChoice = (field) => isTicked(field) || field.matches("select");
const nameOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
const versionOf = (field) => (field.name === NOTE ? "" : form().dataset.digest);
const fields = () => [...(form()?.querySelectorAll(":is(textarea, select, input)[name]:not([type=hidden])") ?? [])];
const groupOf = (field) => fields().filter((each) => nameOf(each) === nameOf(field));
const fieldOf = (draft) => fields().find((field) => nameOf(field) === draft.name);
const runShown = () => form()?.elements.namedItem("run")?.value;
const isApproved = (draft) => draft.sent?.action === "approve";
const belongsIn = (draft, field) =>
  draft.name === nameOf(field) && draft.version === versionOf(field) && draft.served === servedIn(field);

function valueIn(field) {
  return isTicked(field) ? (groupOf(field).find((each) => each.checked)?.value ?? "") : field.value;
}

// The value that the field came with.
function servedIn(field) {
  if (isTicked(field)) return groupOf(field).find((each) => each.defaultChecked)?.value ?? "";
  if (!field.matches("select")) return field.defaultValue.replace(/\r\n?/g, "\n");
  return ([...field.options].find((each) => each.defaultSelected) ?? field.options[0])?.value ?? "";
}

export const isEdited = (field) => valueIn(field) !== servedIn(field);

function fill(field, value) {
  if (isTicked(field)) for (const each of groupOf(field)) each.checked = each.value === value;
  else if (field.value !== value) field.value = value;
  field.closest("details")?.setAttribute("open", "");
}

function keep(kept) {
  drafts = kept;
  if (drafts.length) sessionStorage.setItem(storageKey, JSON.stringify(drafts));
  else sessionStorage.removeItem(storageKey);
}

function record(field) {
  const others = drafts.filter((draft) => !belongsIn(draft, field));
  const draft = {
    name: nameOf(field),
    version: versionOf(field),
    served: servedIn(field),
    value: valueIn(field),
    isChoice: isChoice(field),
    label: (field.labels[0]?.textContent ?? field.ariaLabel ?? field.name).trim(),
  };
  if (field.matches("select")) draft.label = field.selectedOptions[0].label;
  keep(isEdited(field) ? [...others, draft] : others);
}

// Another edit is about to take the field. Its draft is then shown apart, and is not lost.
function setApartDraftOf(field) {
  for (const draft of drafts) if (belongsIn(draft, field)) draft.version += "-";
}

// The form takes input as soon as it is shown, which can be before this script runs.
export function recordEarlyEdits() {
  for (const field of fields().filter(isEdited)) {
    if (field.type === "radio" && !field.checked) continue;
    setApartDraftOf(field);
    record(field);
  }
}

// Puts each draft back into its field. One for another version is shown apart.
export function restoreDrafts() {
  if (!form()) return;
  keep(drafts.filter((draft) => !isInTheNewVersion(draft) && !isCarriedOut(draft)));
  const apart = [];
  for (const draft of drafts) {
    const field = fieldOf(draft);
    if (field && belongsIn(draft, field)) fill(field, draft.value);
    else if (isApproved(draft) && !form().dataset.digest) continue;
    else if (field || !draft.isChoice) apart.push(entryFor(draft, field));
  }
  shelf.querySelector("ul").replaceChildren(...apart);
  shelf.hidden = !apart.length;
}

function isCarriedOut(draft) {
  const hasEnded = form().querySelector("[value=retry]");
  return isApproved(draft) && (hasEnded || draft.sent.run !== runShown());
}

function isInTheNewVersion(draft) {
  const field = fieldOf(draft);
  if (field && belongsIn(draft, field)) return false;
  if (field && servedIn(field).trim() === draft.value.trim()) return true;
  // What was sent may stand elsewhere now, as an added finding does.
  const hasNewVersion = ![draft.version, ""].includes(form().dataset.digest);
  return draft.sent && !draft.isChoice && hasNewVersion && form().textContent.includes(draft.value.trim());
}

function entryFor(draft, field) {
  const entry = shelf.querySelector("template").content.cloneNode(true);
  entry.querySelector(".label").textContent = draft.label;
  entry.querySelector("pre").textContent = draft.isChoice ? "" : draft.value;
  const [use, discard] = entry.querySelectorAll("button");
  use.hidden = !field;
  use.onclick = () => {
    setApartDraftOf(field);
    fill(field, draft.value);
    (groupOf(field).find((each) => each.checked) ?? field).dispatchEvent(new Event("input", { bubbles: true }));
    discard.click();
  };
  discard.onclick = () => {
    keep(drafts.filter((each) => each !== draft));
    restoreDrafts();
  };
  return entry;
}

// Returns a function to call once Toban has taken them. What is typed meanwhile stays.
export function draftsSentBy(button) {
  const isTheNote = (draft) => draft.name === NOTE && !draft.version;
  const note = drafts.find((draft) => isTheNote(draft) && "sendsText" in button.dataset);
  const sendsEdits = ["approve", "changes"].includes(button.value);
  const edits = drafts.filter((draft) => sendsEdits && draft.version === form().dataset.digest);
  const sent = { action: button.value, run: runShown() };
  return () => {
    // They are kept, since the task may ask again without them.
    for (const draft of edits) draft.sent = sent;
    if (drafts.includes(note) && fieldOf(note)) fill(fieldOf(note), "");
    keep(drafts.filter((draft) => draft !== note));
  };
}

document.addEventListener("input", (event) => {
  if (fields().includes(event.target)) record(event.target);
});
