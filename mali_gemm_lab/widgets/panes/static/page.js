// Brings the views' style sheet, spreads each tooltip over its whole control, and says that it is shown.
const page = String(Math.random()); // a reload runs this script anew

function render({ model, el }) {
  el.style.display = "none";
  function explain({ target }) {
    const control = target.closest?.(".mgl-view .widget-inline-hbox");
    if (!control) return;
    // ipywidgets gives a checkbox its label as its tooltip, and other controls one on the label alone.
    const tooltip =
      model.get("checkbox_tooltips")[control.textContent.trim()] ??
      control.querySelector("label").title;
    if (tooltip && tooltip !== "null" && !control.matches(".widget-html")) target.title = tooltip;
  }
  document.addEventListener("pointerover", explain);
  model.send({ page });
  return () => document.removeEventListener("pointerover", explain);
}

export default { render };
