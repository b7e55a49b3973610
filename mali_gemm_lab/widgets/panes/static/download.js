// A button that asks the kernel for a file and saves it on the browser's machine.
function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  button.className = "jupyter-button widget-button mgl-download";
  button.textContent = model.get("description");
  // Every view of the widget gets the answer, and only the one that asked may save it.
  let asked = false;

  const showState = () => (button.disabled = model.get("disabled"));
  button.addEventListener("click", () => {
    asked = true;
    model.send({});
  });
  model.on("msg:custom", ({ name }, [content]) => {
    if (!asked) return;
    asked = false;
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
