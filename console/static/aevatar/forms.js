// What every form does: one press for a double click, limits that never cut, and typed text
// that survives signing in again.

const TYPED = "aevatar:typed";
const TEXT_FIELDS = 'textarea[name], input[type="text"][name]';

// The second click of a double one may land on the next page, and on another record's button.
function ignoreSecondClick(event) {
  const button = event.target.closest("button, input");
  if (event.detail > 1 && button?.type === "submit" && button.form?.method === "post") event.preventDefault();
}

// A browser enforces `maxlength` by dropping the end of what is pasted.
function replaceMaxLength({ target }) {
  if (!(target.maxLength > 0)) return;
  target.dataset.limit = target.maxLength;
  target.removeAttribute("maxlength");
}

function count({ target }) {
  if (!target.dataset.limit) return;
  const [length, limit] = [target.value.length, Number(target.dataset.limit)];
  const text = `${length} of ${limit} characters`;
  target.setCustomValidity(length > limit ? `This is too long: ${text}.` : "");
  if (!target.nextElementSibling?.matches(".counter")) target.after(document.createElement("output"));
  const counter = target.nextElementSibling;
  counter.className = length > limit ? "counter over" : "counter";
  counter.textContent = length > limit || target.matches("textarea") ? text : "";
}

const signedInAs = () => document.querySelector("[data-subject]")?.dataset.subject;
const read = () => JSON.parse(sessionStorage.getItem(TYPED));
const write = (typed) => sessionStorage.setItem(TYPED, JSON.stringify(typed));

function keepTypedText({ target: form }) {
  // A form that came back with errors shows earlier typing as its defaults.
  const isTyped = (field) => field.value !== field.defaultValue || form.querySelector(".errorlist");
  const fields = [...form.querySelectorAll(TEXT_FIELDS)].filter((field) => field.id && isTyped(field));
  write({ subject: signedInAs(), page: location.pathname, values: fields.map(({ id, value }) => [id, value]) });
}

function restoreTypedText() {
  const typed = read();
  if (!typed) return;
  if (document.querySelector("[data-keeps-typed-text]")) return write({ ...typed, wasRefused: true });
  const isItsPage = typed.page === location.pathname;
  const hasMovedOn = typed.wasRestored && !isItsPage;
  if (!typed.wasRefused || hasMovedOn || typed.subject !== signedInAs()) return sessionStorage.removeItem(TYPED);
  if (!isItsPage) return;
  write({ ...typed, wasRestored: true });
  for (const [id, value] of typed.values) {
    const field = document.getElementById(id);
    if (!field) continue;
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.scrollIntoView({ block: "center" });
  }
}

// Unlike the link, the browser's history brings back what was typed.
function goBack(event) {
  if (event.target.id !== "back" || history.length < 2) return;
  event.preventDefault();
  history.back();
}

document.addEventListener("click", goBack);
document.addEventListener("click", ignoreSecondClick, true);
document.addEventListener("focusin", replaceMaxLength);
document.addEventListener("input", count);
document.addEventListener("submit", keepTypedText);
restoreTypedText();
