// Shows the heatmap's HTML, and reports which config was clicked.
function render({ model, el }) {
  el.classList.add("mgl-map");
  const show = () => (el.innerHTML = model.get("value"));
  el.addEventListener("click", ({ target }) => {
    const config = target.closest("button")?.dataset.config;
    if (config) model.send({ config });
  });
  model.on("change:value", show);
  show();
}

export default { render };
