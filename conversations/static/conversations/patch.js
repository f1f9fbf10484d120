// Bringing a part of the page up to date in place, so that focus, selection and typing survive.

export function parse(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}

export function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    // Appending leaves a selection in the text alone.
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  patchAttributes(old, fresh);
  if (!old.hasAttribute("data-keep")) patchChildren(old, fresh);
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/** A node that stays is never moved, which would take its focus. */
function patchChildren(old, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const match = counterpart(child, next);
    if (!match) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== match) next = drop(next);
    next = match.nextSibling;
    patch(match, child);
  }
  while (next) next = drop(next);
}

/** A node with an id is looked for further on. Any other must be next in line. */
function counterpart(fresh, candidate) {
  while (fresh.id && candidate && candidate.id !== fresh.id) candidate = candidate.nextSibling;
  return candidate?.nodeName === fresh.nodeName && candidate.id === fresh.id ? candidate : null;
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}
