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

// A form that met an ended session comes back after signing in. It is sent again without its token,
// so the registry does nothing and returns it as any refused form: whole, and tied to the
// review or policy that it was filled in under. Secrets are not kept.
if (!document.querySelector(".gate")) {
  const draft = JSON.parse(sessionStorage.getItem("draft"));
  sessionStorage.removeItem("draft");
  if (draft && new URLSearchParams(location.search).get("done") === "session-ended") {
    const form = Object.assign(document.createElement("form"), { method: "post", action: draft.action });
    form.append(...draft.fields.map(([name, value]) => Object.assign(document.createElement("input"), { type: "hidden", name, value })));
    document.body.appendChild(form).submit();
  }
  document.addEventListener("submit", ({ target: form }) => {
    if (form.getAttribute("method") !== "post") return;
    const fields = new FormData(form);
    for (const { name } of form.querySelectorAll("[type=password], [data-secret]")) fields.delete(name);
    sessionStorage.setItem("draft", JSON.stringify({ action: form.getAttribute("action"), fields: [...fields] }));
  });
}
