// The pages work without this. It adds two conveniences.
"use strict";

// A snippet is selected when it gets the focus, and has a button that copies it.
for (const snippet of document.querySelectorAll("pre.snippet")) {
  const select = () => getSelection().selectAllChildren(snippet);
  snippet.addEventListener("focus", select);

  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy", ariaLive: "polite" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(snippet.textContent);
      button.textContent = "Copied";
    } catch {
      select(); // a page that is not on HTTPS has no clipboard
      button.textContent = "Selected: copy it with the keyboard";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  snippet.after(button);
}

// What was typed into a form that met an ended session is there again after signing in.
// Ticks are not, since what they were about may have changed, and neither are secrets.
const isText = (field) => field.matches("textarea, input:is(:not([type]), [type=date], [type=datetime-local], [type=number])");
const draft = JSON.parse(sessionStorage.getItem("draft"));
if (document.querySelector(".gate")) {
  sessionStorage.setItem("draft", JSON.stringify(draft && { ...draft, signedOut: true }));
} else {
  sessionStorage.removeItem("draft");
  const form = [...document.forms].find((each) => placeOf(each) === draft?.place);
  if (form && draft.signedOut) {
    for (const [name, value] of draft.fields) {
      const field = form.elements.namedItem(name);
      if (field instanceof Element) field.value = value;
    }
  }
  document.addEventListener("submit", ({ target }) => {
    const fields = [...target.elements].filter(isText).map((field) => [field.name, field.value]);
    sessionStorage.setItem("draft", JSON.stringify({ place: placeOf(target), fields }));
  });
}

// placeOf tells a form from those of other pages, and from the others on its own.
function placeOf(form) {
  return [form.elements.back?.value, form.getAttribute("action"), form.querySelector("[type=hidden][name=kind]")?.value].join(" ");
}
