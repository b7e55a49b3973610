// A button that asks the kernel for a file and saves it on the browser's machine.
function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  const failure = el.appendChild(document.createElement("div"));
  button.className = "jupyter-button widget-button mgl-button";
  button.title = model.get("tooltip");
  failure.className = "mgl-error";
  // Every view of the widget gets the answer, and only the one that asked may save it.
  let asked = false;

  function showState() {
    button.disabled = asked || model.get("disabled");
    button.textContent = model.get("description") + (asked ? ": preparing…" : "");
    failure.hidden = !failure.textContent;
  }
  button.addEventListener("click", () => {
    asked = true;
    failure.textContent = "";
    showState();
    model.send({});
  });
  model.on("msg:custom", ({ name, error }, [content]) => {
    if (!asked) return;
    asked = false;
    failure.textContent = error ?? "";
    showState();
    if (error) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
  model.on("change:disabled", showState);
  showState();
}

export default { render };
