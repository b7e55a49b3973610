// A text area over a copy of its lines, which carries their numbers and the compiler's errors.
function render({ model, el }) {
  el.classList.add("mgl-editor");
  const sheet = el.appendChild(document.createElement("div"));
  const lines = sheet.appendChild(document.createElement("div"));
  const area = sheet.appendChild(document.createElement("textarea"));
  Object.assign(area, { spellcheck: false, wrap: "off", title: model.get("tooltip") });
  area.setAttribute("aria-label", model.get("description"));
  area.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take keys such as Shift+Enter

  function showLines() {
    const errors = model.get("errors");
    lines.replaceChildren(
      ...area.value.split("\n").map((text, index) => {
        const line = document.createElement("div");
        line.textContent = text;
        if (errors[index + 1]) line.dataset.error = errors[index + 1];
        return line;
      }),
    );
    el.classList.toggle("mgl-errors", Object.keys(errors).length > 0);
  }
  // The errors' rows fold away when editing begins. Their lines stay marked.
  function edit() {
    el.classList.remove("mgl-errors");
  }
  lines.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
    const index = [...lines.children].indexOf(target);
    if (index < 0) return;
    const column =
      document.caretPositionFromPoint?.(x, y)?.offset ?? document.caretRangeFromPoint(x, y).startOffset;
    const start = area.value.split("\n", index).reduce((sum, text) => sum + text.length + 1, 0);
    edit();
    area.setSelectionRange(start + column, start + column);
    area.focus({ preventScroll: true });
  });
  function showSource() {
    if (area.value !== model.get("value")) area.value = model.get("value");
    showLines();
  }
  area.addEventListener("input", () => {
    model.set("value", area.value);
    model.set("errors", {});
    model.save_changes();
  });
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.shiftKey || event.ctrlKey)) return edit();
    showLines();
    event.preventDefault();
    event.stopPropagation();
    model.send({ source: area.value });
  });
  model.on("change:value", showSource);
  model.on("change:errors", showLines);
  showSource();
}

export default { render };
