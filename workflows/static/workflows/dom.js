export const byId = (id) => document.getElementById(id);

/** Create an element. String children become text, never markup. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function showFailure(message) {
  byId("failure").textContent = message;
  byId("failure").hidden = !message;
}

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
