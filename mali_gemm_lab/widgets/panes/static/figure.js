// Shows a PNG, outlines a part of it, and reports clicks. Places are fractions from the top left.
function render({ model, el }) {
  el.classList.add("mgl-figure");
  const image = el.appendChild(document.createElement("img"));
  const outline = el.appendChild(document.createElement("div"));
  outline.className = "mgl-outline";

  function showImage() {
    const png = model.get("png");
    URL.revokeObjectURL(image.src);
    el.hidden = !png?.byteLength;
    if (!el.hidden) image.src = URL.createObjectURL(new Blob([png], { type: "image/png" }));
    image.alt = model.get("alt");
    el.style.maxWidth = `${model.get("width_px")}px`;
    image.style.cursor = model.get("clickable") ? "pointer" : "";
  }
  function showOutline() {
    const box = model.get("box");
    outline.hidden = !box.length;
    ["left", "top", "width", "height"].forEach((side, i) => {
      outline.style[side] = `${100 * box[i]}%`;
    });
  }
  image.addEventListener("click", (event) => {
    const { left, top, width, height } = image.getBoundingClientRect();
    model.send({ x: (event.clientX - left) / width, y: (event.clientY - top) / height });
  });
  model.on("change:png", showImage);
  model.on("change:box", showOutline);
  showImage();
  showOutline();
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
