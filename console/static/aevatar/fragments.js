// Parts of a page that wait for NyxID, and so must not hold up the rest or lose what is typed.

async function replace(part, url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (response?.ok && !response.redirected) return (part.outerHTML = await response.text());
  const notice = Object.assign(document.createElement("p"), { className: "notice wait" });
  notice.textContent = "This could not be loaded. Reload the page to see where it stands.";
  part.replaceWith(notice);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  event.submitter.disabled = true;
  replace(form, form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
});

for (const part of document.querySelectorAll("[data-load]")) replace(part, part.dataset.load);
