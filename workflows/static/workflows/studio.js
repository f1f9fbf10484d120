// Studio's page: one editor for the workflow and one for each child, checked as the author types.

import { completions } from "./completion.js";
import { byId, debounced, element, showFailure } from "./dom.js";
import { Editor } from "./editor.js";
import { insertStep } from "./insertion.js";
import { enableRunValues, fieldsGivenIn, runValuesOf } from "./run_values.js";
import { ask, newestOnly } from "./server.js";

const TYPING_PAUSE_MS = 300;
const MAIN = "";

const urls = byId("studio").dataset;
const isReadOnly = "readOnly" in urls;
const loaded = JSON.parse(byId("draft").textContent);
const language = JSON.parse(byId("language").textContent);
const editors = new Map();
// By document, what the last check that could parse it found in it.
const outlines = new Map();
const graphs = new Map();
let version = loaded.version;
let openName = MAIN;
let checked = { problems: [], sites: [], outlines: [], ids: [] };
let askedTexts = null;
let checkedTexts = null;
let idNames = new Map();
let blocked = [];
let readinessFor = null;

function draft() {
  const children = [...editors].filter(([name]) => name !== MAIN);
  return {
    yaml: editors.get(MAIN).text,
    inlineWorkflowYamls: Object.fromEntries(children.map(([name, { text }]) => [name, text || "\n"])),
    workflowName: byId("name")?.value,
  };
}

// Documents

function addDocument(name, text) {
  const label = name ? `YAML of ${name}` : "Workflow YAML";
  const complete = completions(language, () => knownIn(name));
  const editor = new Editor({ text, label, isReadOnly, onChange, complete });
  editor.tab = element("button", "", name || "Workflow");
  editor.tab.onclick = () => openDocument(name);
  editors.set(name, editor);
  byId("documents").append(editor.tab);
  byId("editors").append(editor.element);
}

function knownIn(name) {
  const outline = outlines.get(name) ?? { names: [], steps: [] };
  return { ...outline, names: [...outline.names, ...fieldsGivenIn(outline)] };
}

function removeDocument(name) {
  editors.get(name).remove();
  editors.get(name).tab.remove();
  editors.delete(name);
}

function openDocument(name) {
  openName = name;
  for (const [each, editor] of editors) {
    editor.element.hidden = each !== name;
    editor.tab.ariaPressed = String(each === name);
  }
  if (!isReadOnly) byId("remove-child").hidden = name === MAIN;
  showGraph();
}

function addChild(event) {
  event.preventDefault();
  const name = byId("child-name").value.trim();
  const steps = "steps:\n  - id: start\n    type: transform\n    op: identity\n";
  if (!editors.has(name)) addDocument(name, `name: ${JSON.stringify(name)}\n${steps}`);
  event.target.reset();
  openDocument(name);
  editors.get(name).goTo(1);
  onChange();
}

function removeChild() {
  if (!confirm(`Remove the child “${openName}”? What was saved stays in the history.`)) return;
  removeDocument(openName);
  openDocument(MAIN);
  onChange();
}

// Problems, graph and readiness

const askForCheck = newestOnly(
  (answer) => {
    [checked, checkedTexts] = [answer, askedTexts];
    answer.outlines.forEach(([name, outline]) => outlines.set(name, outline));
    answer.graphs.forEach(([name, html]) => graphs.set(name, html));
    showProblems();
    showNotes();
    showGraph();
    showRehearsal();
    // NyxID is asked again only when something that readiness judges has changed.
    const requests = answer.sites.map((site) => [site.id, site.request]);
    const facts = JSON.stringify([requests, answer.ids.map(({ key }) => key), answer.problems.some(isError), answer.graphs.length, answer.isBound]);
    if (facts !== readinessFor) checkReadiness();
    readinessFor = facts;
  },
  (error) => (byId("verdict").textContent = `Not checked. ${error.message}`),
);

const askForReadiness = newestOnly(
  (answer) => {
    byId("readiness").innerHTML = answer.html;
    byId("heading").innerHTML = answer.heading;
    const isNext = Boolean(byId("readiness").querySelector("[data-needs-binding]"));
    byId("binding")?.querySelector("button").classList.toggle("primary", isNext);
    blocked = answer.problems;
    idNames = new Map(Object.entries(answer.idNames));
    showProblems();
    showNotes();
  },
  (error) => byId("readiness").replaceChildren(element("p", "notice wait", error.message)),
);

const isError = (problem) => problem.severity === "error";
const texts = () => JSON.stringify([...editors].map(([name, { text }]) => [name, text]));
/** Otherwise the lines of the last check have moved, and another check is on its way. */
const isChecked = () => checkedTexts === texts();

function check() {
  askedTexts = texts();
  askForCheck(urls.check, draft());
}

const checkSoon = debounced(check, TYPING_PAUSE_MS);
const checkReadiness = () => askForReadiness(urls.readiness, draft());

function showProblems() {
  const atSites = blocked.flatMap((blocker) => {
    const site = checked.sites.find(({ id }) => id === blocker.site);
    return site ? [{ ...blocker, ...site, severity: "error" }] : [];
  });
  const problems = [...checked.problems, ...atSites];
  for (const [name, editor] of editors) {
    const own = problems.filter((problem) => problem.document === name);
    if (isChecked()) editor.mark(own);
    editor.tab.classList.toggle("has-errors", own.some(isError));
  }
  const errors = problems.filter(isError).length;
  const counts = [[errors, "problem"], [problems.length - errors, "warning"]]
    .filter(([count]) => count)
    .map(([count, noun]) => `${count} ${noun}${count > 1 ? "s" : ""}`);
  byId("verdict").textContent = counts.join(", ") || "No problems";
  byId("problems").replaceChildren(...problems.map(problemRow));
}

/** Draw the ids' names and the run's values. Where the text does not parse, the old ones stay. */
function showNotes() {
  if (!isChecked()) return;
  for (const [name, outline] of checked.outlines) {
    const own = checked.ids.filter(({ document, key }) => document === name && idNames.has(key));
    editors.get(name).showIdNames(own.map(({ line, key }) => ({ line, name: idNames.get(key) })));
    editors.get(name).showRunValues(runValuesOf(outline));
  }
}

function showOtherRun() {
  editors.forEach((editor) => editor.showRunValues([]));
  showNotes();
}

function problemRow({ document: name, line, column, message, fix, severity }) {
  const row = element("li", severity, `${message} `, element("strong", "", fix ?? ""));
  if (name === null) {
    row.prepend("In a workflow that this one calls: ");
  } else if (line) {
    const place = element("button", "link", name ? `${name}, line ${line}` : `Line ${line}`);
    place.onclick = () => {
      openDocument(name);
      editors.get(name).goTo(line, column ?? 1);
    };
    row.prepend(place, severity === "warning" ? " Warning: " : " ");
  }
  return row;
}

/** While the text does not parse, the last graph that did stays, faded. */
function showGraph() {
  byId("graph").innerHTML = graphs.get(openName) ?? '<p class="quiet">Drawn once the YAML parses.</p>';
  byId("graph").classList.toggle("stale", !checked.graphs?.some(([name]) => name === openName));
}

function goToStep(event) {
  const node = event.target.closest("a[href]");
  if (!node) return;
  event.preventDefault();
  editors.get(openName).goTo(Number(node.getAttribute("href").replace("#line-", "")));
}

// Rehearsing the draft

function showRehearsal() {
  if (!byId("start")) return;
  byId("start").toggleAttribute("data-shows-bound", checked.isBound);
  const names = checked.standIns.map((name) => JSON.stringify(name));
  byId("stand-in-names").textContent = names.length ? `Its keys can be ${names.join(", ")}.` : "";
}

async function saveAndRehearse(event) {
  if (event.defaultPrevented) return;
  event.preventDefault();
  if (await saveChanges()) byId("start").requestSubmit(byId("rehearse-draft"));
}

// Saving

const isChanged = () => JSON.stringify(draft()) !== saved;
const showSaved = () => (byId("saved").textContent = isChanged() ? "Not saved" : "Saved");

function onChange() {
  showSaved();
  checkSoon();
}

/** Saves run one at a time, or the second would see the first as a conflict. */
let saving = Promise.resolve(true);
const save = (over) => (saving = saving.then(() => send(over)));

async function send(over) {
  const sent = draft();
  // A name has no version, so sending the one that was loaded would undo someone else's.
  const workflowName = sent.workflowName === JSON.parse(saved).workflowName ? undefined : sent.workflowName;
  let answer;
  try {
    answer = await ask(urls.save, { ...sent, workflowName, baseVersion: over ?? version });
  } catch (error) {
    showFailure(`Not saved, but your text is still here. ${error.message}`);
    return false;
  }
  showFailure("");
  byId("conflict").innerHTML = answer.conflict ?? "";
  if (answer.conflict) {
    byId("conflict").focus();
    return false;
  }
  [version, saved] = [answer.version, JSON.stringify(sent)];
  byId("heading").innerHTML = answer.heading;
  showSaved();
  checkReadiness();
  return true;
}

/** Resolves to whether the server now holds what the author sees. */
export const saveChanges = async () => !isChanged() || save();

// Versions saved elsewhere

/** Show that version or a later one, unless the author has typed: then show the conflict. */
export function catchUp(announced) {
  saving = saving.then(async () => {
    if (announced <= version) return;
    try {
      const newest = await ask(urls.newest, { ...draft(), baseVersion: version });
      byId("conflict").innerHTML = isChanged() ? newest.conflict : "";
      if (!isChanged()) adopt(newest);
    } catch (error) {
      showFailure(`Version ${announced} was saved, but cannot be shown. ${error.message}`);
    }
  });
  return saving;
}

function adopt(newest) {
  const theirs = new Map(newest.documents);
  [...editors.keys()].filter((name) => !theirs.has(name)).forEach(removeDocument);
  for (const [name, text] of theirs) {
    if (editors.has(name)) editors.get(name).text = text;
    else addDocument(name, text);
  }
  byId("name").value = newest.name;
  byId("heading").innerHTML = newest.heading;
  [version, saved] = [newest.version, JSON.stringify(draft())];
  openDocument(editors.has(openName) ? openName : MAIN);
  showSaved();
  check();
}

// Search

const askForOperations = newestOnly(
  (answer) => (byId("found").innerHTML = answer.html),
  (error) => byId("found").replaceChildren(element("p", "notice wait", error.message)),
);
const search = () =>
  askForOperations(`${urls.operations}?${new URLSearchParams({ q: byId("query").value })}`);

function enableSearch() {
  byId("open-search").onclick = () => {
    byId("search").showModal();
    byId("query").select();
    search();
  };
  byId("query").oninput = debounced(search, TYPING_PAUSE_MS);
  byId("search").onkeydown = (event) => {
    const stops = [byId("query"), ...byId("found").querySelectorAll("button")];
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + move]?.focus();
  };
  byId("found").onclick = (event) => {
    const step = event.target.closest("[data-step]")?.dataset.step;
    if (!step) return;
    byId("search").close();
    insertStep(editors.get(openName), step);
  };
}

function enableEditing() {
  byId("save").onclick = () => save();
  byId("name").oninput = showSaved;
  byId("add-child").onsubmit = addChild;
  byId("remove-child").onclick = removeChild;
  byId("rehearse-draft").onclick = saveAndRehearse;
  byId("conflict").onclick = ({ target }) => {
    if (target.dataset.saveOver) save(Number(target.dataset.saveOver));
  };
  for (const form of document.querySelectorAll("[data-saves-first]")) {
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (await saveChanges()) form.submit();
    };
  }
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });
  addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
  enableSearch();
}

loaded.documents.forEach(([name, text]) => addDocument(name, text));
let saved = JSON.stringify(draft());
openDocument(MAIN);
byId("graph").onclick = goToStep;
byId("recheck").onclick = checkReadiness;
if (!isReadOnly) enableEditing();
enableRunValues(showOtherRun);
check();
